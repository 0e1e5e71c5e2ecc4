"""Finds catalogs on disk, without parsing them."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from ..errors import CatalogError

NAMES = "names.yaml"
_SUFFIXES = (".yaml", ".yml")
_STEMS = ("domain", "mappings", "overlay")
_PROGRAMS, _PROGRAM_SUFFIX = "programs", ".plasm"
_ASSETS = re.compile(
    r"names\.yaml|package\.ya?ml|(LICEN[CS]E|COPYING|NOTICE)[\w.-]*|[^.].*\.md"
)


class Source(NamedTuple):
    """One catalog: a directory, or a single file that holds its mappings too.

    `id` is the directory's name or the file's stem. `files` is all that a compile reads.
    `assets` is what else a build may read: names, metadata, licences and custom code.
    """

    id: str
    path: Path
    files: tuple[Path, ...]
    assets: tuple[Path, ...] = ()

    @property
    def programs(self) -> list[Path]:
        """Those of the files that are saved programs, in order of name."""
        return [file for file in self.files if _is_program(file.name)]

    @property
    def custom(self) -> dict[str, Path]:
        """The assets that are custom code, by their POSIX path within the folder."""
        paths = {a.relative_to(self.path).as_posix(): a for a in self.assets}
        return {name: path for name, path in paths.items() if "/" in name}


def find(paths: Iterable[Path]) -> list[Source]:
    """The catalogs at these paths, each once.

    A path is a catalog directory (or a file in one), a one-file catalog, or a folder of
    catalogs, which are taken in order of name. Raises `CatalogError` for a path that
    holds no catalog.
    """
    found: dict[str, Source] = {}
    for path in paths:
        try:
            sources = _at(path)
        except OSError as error:
            place = error.filename or path
            raise CatalogError(f"cannot read {place}: {error.strerror}") from error
        for source in sources:
            found.setdefault(os.path.abspath(source.path), source)
    return list(found.values())


def misnamed(directory: Path, stem: str) -> str | None:
    """Advice, if a file there was probably meant to be the missing `<stem>.yaml`."""
    from difflib import get_close_matches

    try:
        files = {path.name.lower(): path.name for path in sorted(directory.iterdir())}
    except OSError:
        return None
    close = get_close_matches(f"{stem}.yaml", files, n=1, cutoff=0.8)
    return f"rename `{files[close[0]]}` to `{stem}.yaml`" if close else None


def _at(path: Path) -> list[Source]:
    if path.is_dir():
        sources = _directory(path) or _folder(path)
        if not sources:
            advice = misnamed(path, "domain")
            raise CatalogError(
                f"no catalog in {path}: neither it nor a directory in it"
                " has a domain.yaml" + (f"; {advice}" if advice else "")
            )
        return sources
    if not path.exists():
        raise CatalogError(f"no catalog at {path}: it does not exist")
    saved = _is_program(path.name) and path.parent.name == _PROGRAMS
    if saved and (owner := _directory(path.parent.parent)):
        return owner
    if not _is_yaml(path):
        raise CatalogError(
            f"no catalog at {path}: a one-file catalog is a .yaml or .yml file,"
            " and not a .cgs.yaml dump"
        )
    return (path.stem in _STEMS and _directory(path.parent)) or [_file(path)]


def _directory(path: Path) -> list[Source]:
    candidates = (path / (stem + suffix) for stem in _STEMS for suffix in _SUFFIXES)
    files = tuple(file for file in candidates if os.path.lexists(file))
    if all(file.stem == "overlay" for file in files):
        return []
    files += _programs(path / _PROGRAMS)
    return [Source(os.path.basename(os.path.abspath(path)), path, files, _assets(path))]


def _assets(folder: Path) -> tuple[Path, ...]:
    own = [folder / name for name in os.listdir(folder) if _ASSETS.fullmatch(name)]
    code = folder.glob("custom/**/[!.]*.py")
    return tuple(sorted(path for path in (*own, *code) if path.is_file()))


def _programs(folder: Path) -> tuple[Path, ...]:
    names = sorted(os.listdir(folder)) if folder.is_dir() else []
    return tuple(folder / name for name in names if _is_program(name))


def _is_program(name: str) -> bool:
    """Editors and archivers leave hidden files with the same suffix."""
    return name.lower().endswith(_PROGRAM_SUFFIX) and not name.startswith(".")


def _file(path: Path) -> Source:
    return Source(path.stem, path, (path,))


def _folder(path: Path) -> list[Source]:
    sources = []
    for child in sorted(path.iterdir()):
        if child.name.startswith("."):
            continue
        if child.is_dir():
            sources += _directory(child)
        elif _is_yaml(child) and _looks_like_catalog(child):
            sources.append(_file(child))
    return sources


def _is_yaml(path: Path) -> bool:
    return (
        path.suffix.lower() in _SUFFIXES
        and not path.stem.endswith(".cgs")
        and path.is_file()
    )


def _looks_like_catalog(path: Path) -> bool:
    """Folders hold other YAML too. Either key will do, so one typo hides no catalog."""
    with path.open(encoding="utf-8-sig", errors="replace") as lines:
        return any("http_backend" in x or x.startswith("entities:") for x in lines)

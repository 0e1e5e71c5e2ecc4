"""Writes an import's files, and reads those of the import before.

Each file starts with a hash of its text, so that one edited by hand is never overwritten.
"""

from __future__ import annotations

import hashlib
import os
import re
from collections.abc import Mapping
from pathlib import Path

from ..catalog import reader
from ..catalog.report import Report
from ..errors import CatalogError
from .document import Node, as_map, as_text

FILES = ["domain.yaml", "mappings.yaml"]
_FORMAT = 2
_HEADING = (
    "# Written by `plasmkit import`. Corrections in overlay.yaml survive the next import.\n"
    f"# import-format: {_FORMAT}, sha256: {{}}\n"
)
_SEAL = re.compile(r"#[^\n]*\n# import-format: (\d{1,9})(?:, sha256: (\w+)\n)?")
# Each matches a key of a capability or of a mapping, with all the lines of its value.
_OTHER_KEYS = re.compile(
    r"\n    (?!kind:|x-replies:|x-returns:)[a-z].*(?:\n    [- ].*)*+"
)
_RETURNS = re.compile(r"(\n    x-returns:).*(?:\n    [- ].*)*+")
_NOT_THE_ROUTE = re.compile(r"\n  (?!x-route:)[a-z].*(?:\n  [- ].*)*+")


def sealed(text: str) -> str:
    return _HEADING.format(_digest(text)) + text


def _digest(text: str) -> str:
    return hashlib.sha256(text.rstrip("\n").encode()).hexdigest()


def _is_untouched(path: Path) -> bool:
    """Line ends, a byte order mark and a last newline are an editor's or git's doing."""
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    seal = _SEAL.match(text)
    if seal and int(seal[1]) > _FORMAT:
        raise CatalogError(
            f"{path} was imported by a newer plasmkit; upgrade this one, or import with"
            " --force to overwrite it"
        )
    return _is_sealed(text)


def _is_sealed(text: str) -> bool:
    seal = _SEAL.match(text)
    return seal is not None and seal[2] == _digest(text[seal.end() :])


def check_writable(directory: Path, *, force: bool) -> None:
    if directory.exists() and not directory.is_dir():
        raise CatalogError(f"{directory} is not a directory")
    for path in (directory / name for name in FILES):
        if (other := path.with_suffix(".yml")).exists():
            raise CatalogError(f"{other} is in the way of {path.name}; move it")
        if path.exists() and not force and not _is_untouched(path):
            raise CatalogError(
                f"{path} was written or edited by hand; move those changes to"
                " overlay.yaml, then import with --force to overwrite it"
            )


def earlier_capabilities(directory: Path) -> dict[str, Node] | None:
    """The capabilities that an earlier import wrote there, by their routes.

    Each has at least its `x-replies`, or the key `x-returns`. It has its `name` too, and
    `is_patched` says whether the overlay mentions it.
    None if it was of the first format, whose methods gave other results.
    """
    try:
        texts = [(directory / name).read_text("utf-8-sig", "replace") for name in FILES]
    except OSError:
        return {}
    if not (seal := _SEAL.match(texts[0])):
        return {}
    if int(seal[1]) == 1:
        return None
    if all(map(_is_sealed, texts)):
        # We laid these out, so the few keys that matter can be cut out before parsing.
        section = texts[0].partition("\ncapabilities:")[2]
        section = re.split(r"\n(?=\S)", section, maxsplit=1)[0]
        section = _RETURNS.sub(r"\1 {}", _OTHER_KEYS.sub("", section))
        texts = [f"capabilities:{section}", _NOT_THE_ROUTE.sub("", texts[1])]
    # The schemas come last, and are most of the file.
    texts[0] = texts[0].partition("\nx-schemas:")[0]
    domain, mappings = (as_map(reader.parse("", t.encode(), Report())) for t in texts)
    overlays = (path for path in directory.glob("overlay.y*ml") if path.is_file())
    overlay = " ".join(path.read_text("utf-8", "replace") for path in overlays)
    patched = set(re.findall(r"\w+", overlay))
    return {
        as_text(as_map(mappings.get(name)).get("x-route")): as_map(capability)
        | {"name": name, "is_patched": name in patched}
        for name, capability in as_map(domain.get("capabilities")).items()
    }


def write(directory: Path, files: Mapping[str, str]) -> None:
    """Every file is written in full before any replaces an old one."""
    directory.mkdir(parents=True, exist_ok=True)
    drafts = {name: directory / f".{name}.{os.getpid()}" for name in files}
    try:
        for name, draft in drafts.items():
            draft.write_bytes(files[name].encode())
        for name, draft in drafts.items():
            draft.replace(directory / name)
    finally:
        for draft in drafts.values():
            draft.unlink(missing_ok=True)

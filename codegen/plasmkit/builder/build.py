"""Runs a build: finds cheaply which packages are up to date, and rebuilds the rest."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from ..catalog.cache import tools_digest
from ..catalog.sources import Source
from ..emit.identifiers import package_name, project_name
from ..errors import CatalogError
from . import cache
from .outcome import Outcome


def build(
    sources: Sequence[Source],
    out: str,
    *,
    check: bool,
    complete: bool,
    standalone: bool = False,
    progress: Callable[[str], None],
) -> Iterator[Outcome]:
    """Builds each source into `out`. One that fails does not stop the others.

    With `check`, nothing is written. `complete` says that `sources` are all the catalogs
    that `out` is built from, so that any other package there has lost its catalog. With
    `standalone`, each package is an installable project.
    """
    if os.path.lexists(out) and not os.path.isdir(out):
        raise CatalogError(f"cannot write to {out}: it is not a directory")
    if not check and _has_leftovers(out):
        from .install import locked, recover

        with locked(out):
            recover(Path(out))

    claims: dict[str, list[Source]] = {}
    for source in sources:
        package = os.path.join(
            out, (project_name if standalone else package_name)(source.id)
        )
        claims.setdefault(package, []).append(source)

    stale: dict[str, Source] = {}
    for package, claimants in claims.items():
        if len(claimants) > 1:
            yield from _clash(package, claimants)
        elif outcome := _up_to_date(package, claimants[0], standalone):
            yield outcome
        else:
            stale[package] = claimants[0]
    if stale:
        from .rebuild import rebuild

        yield from rebuild(stale, check, standalone, progress)

    if not standalone and _lacks_init(out):
        if check:
            yield Outcome(None, out, "stale", changed=["__init__.py"])
        else:
            open(os.path.join(out, "__init__.py"), "ab").close()
    if complete:
        for package in _packages(out):
            if package not in claims and _is_project(package) == standalone:
                yield Outcome(None, package, "orphaned")


def _up_to_date(package: str, source: Source, standalone: bool) -> Outcome | None:
    last = cache.read(package)
    if (
        last.inputs is not None
        and (cache.PROJECT_MARKER in last.digests) == standalone
        and last.inputs == cache.inputs_digest(source)
        and last.tools == tools_digest()
        and all(last.intact(package, path) is not None for path in last.digests)
    ):
        path = os.fspath(source.path)
        return Outcome(path, package, "unchanged", diagnostics=last.warnings)
    return None


def _clash(package: str, claimants: Sequence[Source]) -> Iterator[Outcome]:
    paths = [os.fspath(source.path) for source in claimants]
    for path in paths:
        others = " and ".join(other for other in paths if other != path)
        error = f"{path} has the same package name as {others} ({package}); rename one"
        yield Outcome(path, package, "failed", error=error)


def _packages(out: str) -> list[str]:
    """The paths of the generated packages in `out`."""
    paths = (os.path.join(out, name) for name in _visible(out))
    return [path for path in paths if cache.has_manifest(path)]


def _is_project(package: str) -> bool:
    """Whether a generated package was built with `--package`."""
    return os.path.isdir(os.path.join(package, "src", os.path.basename(package)))


def _has_leftovers(out: str) -> bool:
    """Whether a build is at work in `out`, or died there."""
    return any(name.startswith((cache.STAGE, cache.BACKUP)) for name in _names(out))


def _lacks_init(out: str) -> bool:
    """Whether `out` should be made a package, so that mypy gives its modules one name.

    A folder that holds the user's own code is the user's to arrange.
    """
    paths = (os.path.join(out, name) for name in _visible(out))
    code = [path for path in paths if path.endswith(".py") or os.path.isdir(path)]
    return (
        bool(code)
        and all(map(cache.has_manifest, code))
        and not any(map(_is_project, code))
        and os.path.basename(os.path.abspath(out)).isidentifier()
        and not os.path.samefile(out, os.curdir)
    )


def _visible(out: str) -> list[str]:
    return [n for n in _names(out) if not n.startswith(".") and n != "__pycache__"]


def _names(out: str) -> list[str]:
    return sorted(os.listdir(out)) if os.path.isdir(out) else []

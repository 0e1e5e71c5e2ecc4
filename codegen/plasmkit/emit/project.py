"""A catalog as the files of an installable project."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .. import __all__ as _PUBLIC
from ..distribution import CARRIED, distribution
from ..errors import CatalogError
from ..ir.catalog import Catalog
from .hints import Symbol
from .identifiers import project_name
from .layout import INDENT, literal
from .metadata import Metadata, pyproject
from .package import describe_package, write_package
from .parts import File
from .readme import readme
from .source import HEADER, statements
from .vendor import FEATURES, Needs, needs_of, vendored_files

if TYPE_CHECKING:
    from ..ir.plan import Plan

_INIT = '''\
{header}
"""Typed clients for one API: start from `Client` or `AsyncClient`."""

from typing import TYPE_CHECKING

from . import models
from ._catalog import CATALOG_HASH, ENTRY_ID
from ._client import AsyncClient, Client
from .{carried}.abi.v1 import lazy as _lazy

__version__ = "{version}"

__all__ = [
{exported}]

if TYPE_CHECKING:
    {imports}
else:
    __getattr__, __dir__ = _lazy(__name__, dict.fromkeys(__all__, ".{carried}"))
'''
_OWN = ("CATALOG_HASH", "ENTRY_ID", "AsyncClient", "Client", "models")


def emit_project(
    catalog: Catalog,
    reuse: Callable[[str, str], str | None],
    plans: Mapping[str, Plan] | None = None,
    *,
    metadata: Metadata | None = None,
    custom: Mapping[str, Path] | None = None,
    use_black: bool = True,
) -> dict[str, File]:
    """The project's files, by their POSIX path within it. See `emit_package`."""
    name = project_name(catalog["id"])
    if not name.isascii():
        raise CatalogError(
            f"an installable project's name must be ASCII, and `{name}` is not;"
            " rename the catalog's directory"
        )
    source, (own, copied, run) = f"src/{name}/", metadata or ({}, {}, None)
    description = describe_package(catalog, plans)
    saved = [each["plan"] for each in description.compiled.values()]
    needs = needs_of(catalog, saved, run)
    package = write_package(
        catalog,
        description,
        lambda path, recipe: reuse(source + path, recipe),
        custom=custom,
        carried=True,
        use_black=use_black,
    )
    project = _project(name, catalog, needs, own)
    extras = {each: FEATURES[each].requirements for each in sorted(needs.possible)}
    ready = {
        "README.md": readme(catalog, description, name, needs, own.get("name")),
        "pyproject.toml": pyproject(name, project, extras),
        **copied,
        f"{source}__init__.py": _init(project["version"]),
        **{
            f"{source}{CARRIED}/{path}": text
            for path, text in vendored_files(needs.used).items()
        },
    }
    files = {source + path: file for path, file in package.items()}
    files |= {path: File.of(text) for path, text in ready.items()}
    return dict(sorted(files.items()))


def _project(
    name: str, catalog: Catalog, needs: Needs, own: dict[str, Any]
) -> dict[str, Any]:
    """The table `[project]`, given the keys of the catalog's `package.yaml`."""
    return {
        "name": distribution(name),
        "version": f"{catalog['version']}.0.0",
        "description": f"A typed client for the {distribution(name)} API.",
        "readme": "README.md",
        "requires-python": ">=3.11",
        **own,
        "classifiers": sorted({"Typing :: Typed", *own.get("classifiers", ())}),
        "dependencies": sorted({*needs.requirements(), *own.get("dependencies", ())}),
    }


def _init(version: str) -> str:
    borrowed = {Symbol(f".{CARRIED}", n): n for n in _PUBLIC if n != "__version__"}
    [imports] = statements(borrowed, 1)
    return _INIT.format(
        header=HEADER,
        carried=CARRIED,
        version=version,
        exported=_column(sorted([*_OWN, *_PUBLIC])),
        imports=imports,
    )


def _column(texts: Iterable[str]) -> str:
    return "".join(f"{INDENT}{literal(text)},\n" for text in texts)

"""Loads the IR of a catalog, an IR file or a generated package, which is not imported."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, cast

from pydantic import TypeAdapter, ValidationError

from ...builder.checking import check
from ...catalog.migration import migrate_catalog, read_old_package
from ...catalog.sources import find
from ...emit.custom import Addition, read_additions
from ...emit.identifiers import package_name
from ...errors import CatalogError, PlasmError
from ...ir import bundle
from ...ir.catalog import Catalog
from ...ir.diagnostics import Diagnostic
from ...values.documents import loads
from .surface import Surface

_INDEX = f"{bundle.FOLDER}/_index.json"


class Side(NamedTuple):
    """`catalogs` are by package name. A folder of them may hold only one.

    `custom` has what the custom code of each adds. An IR file does not tell that.
    """

    catalogs: dict[str, Catalog]
    is_folder: bool
    custom: dict[str, list[Addition]]


def load(path: Path, show: Callable[[list[Diagnostic]], None]) -> Side:
    """`show` is given the errors of a catalog that does not compile."""
    is_folder, custom = False, {}
    if path.is_dir():
        packages = _packages(path)
        catalogs = [_package(each) for each in packages]
        for folder, catalog in zip(packages, catalogs, strict=True):
            files = {f"custom/{f.name}": f for f in sorted(folder.glob("custom/*.py"))}
            custom[package_name(catalog["id"])] = read_additions(files)
        is_folder = any(p != path and p.parent != path / "src" for p in packages)
    else:
        is_yaml = path.suffix.lower() in (".yaml", ".yml")
        catalogs = [_ir_file(path)] if path.exists() and not is_yaml else []
    for source in () if catalogs else find([path]):
        checked = check(source)
        if checked.catalog is None:
            show([each for each in checked.diagnostics if each.severity == "error"])
            raise CatalogError(f"{source.path} has errors, so it cannot be compared")
        catalogs.append(checked.catalog)
        custom[package_name(checked.catalog["id"])] = read_additions(source.custom)
        is_folder = not source.path.samefile(path)
    named = {package_name(each["id"]): each for each in catalogs}
    return Side(named, is_folder, custom)


def _packages(folder: Path) -> list[Path]:
    """The folder itself, or those in it, which may each be a standalone project."""
    if any(folder.glob("domain.y*ml")):
        return []
    for way in "", "*/", "src/*/", "*/*/", "*/src/*/":
        indexes = (
            each.relative_to(folder) for each in sorted(folder.glob(way + _INDEX))
        )
        visible = [i for i in indexes if not any(p[0] == "." for p in i.parts)]
        if visible:
            return [folder / index.parents[1] for index in visible]
    return []


def _package(folder: Path) -> Catalog:
    def read(name: str) -> bytes:
        return (folder / name).read_bytes()

    try:
        parts = read_old_package(read) or bundle.Bundle(read).catalog
        whole = {k: dict(v) if isinstance(v, Mapping) else v for k, v in parts.items()}
        if (folder / bundle.FOLDER / "_webhooks.json").exists():
            whole["webhooks"] = bundle.Bundle(read).webhooks()
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise CatalogError(f"{folder} is damaged; build it again") from error
    return _checked(whole, folder)


def _ir_file(path: Path) -> Catalog:
    try:
        content = loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise CatalogError(f"{path} is not an IR file: {error}") from error
    catalog = _checked(content, path)
    try:
        Surface(catalog)
    except (PlasmError, LookupError) as error:
        raise CatalogError(f"{path} is damaged: it names what it lacks") from error
    return catalog


@cache
def _ir_validator() -> TypeAdapter[Catalog]:
    return TypeAdapter(Catalog)


def _checked(content: Any, path: Path) -> Catalog:
    version = content.get("ir_version") if isinstance(content, dict) else None
    if not isinstance(version, int):
        advice = "`plasmkit ir` writes one, and `plasmkit import` reads OpenAPI"
        raise CatalogError(f"{path} is not an IR file; {advice}")
    if version > 2:
        raise CatalogError(f"{path} is from a newer plasmkit; upgrade to compare it")
    if version == 1:
        try:
            content = migrate_catalog(content)
        except (LookupError, TypeError, AttributeError, ValueError) as error:
            raise CatalogError(
                f"{path} is damaged: it is no IR of version 1"
            ) from error
    try:
        _ir_validator().validate_python(content)
    except ValidationError as error:
        fault = error.errors()[0]
        place = ".".join(map(str, fault["loc"]))
        raise CatalogError(f"{path} is damaged at `{place}`: {fault['msg']}") from error
    return cast(Catalog, content)

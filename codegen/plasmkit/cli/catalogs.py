"""Loads a command's catalogs, compiles a program against them, and connects to them."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from ..builder.checking import load
from ..catalog.sources import Source, find
from ..errors import ArgumentError, CatalogError, ProgramError
from ..lang.compiler import compile_for_run
from ..lang.scope import Scope
from ..lang.spelling import is_symbol
from ..lang.syntax.nodes import Name
from ..lang.syntax.parser import parse
from ..runtime.calls.operation import Api
from ..runtime.connection import Connection
from ..runtime.connection import connect as open_connection
from ..runtime.http.auth import from_env
from ..runtime.http.credentials import schemes_of
from . import console
from .arguments import base_urls_by_catalog
from .dispatch import UsageError

if TYPE_CHECKING:
    from ..ir.catalog import Catalog
    from ..ir.plan import Plan


def scope_of(paths: list[Path]) -> Scope | None:
    """The catalogs at these paths, or None if any has errors, which are then shown."""
    sources: dict[str, Source] = {}
    for source in find(paths):
        if (first := sources.setdefault(source.id, source)) is not source:
            clash = f"{first.path} and {source.path} are both called `{source.id}`"
            raise CatalogError(f"{clash}; rename one")
    catalogs = []
    for compiled in map(load, sources.values()):
        console.show(d for d in compiled.diagnostics if d.severity == "error")
        if compiled.catalog is not None:
            catalogs.append(compiled.catalog)
    return Scope.of_client(*catalogs) if len(catalogs) == len(sources) else None


def plan_of(
    text: str, scope: Scope, names: frozenset[str], nulls: frozenset[str]
) -> Plan:
    """As `compile_for_run`, but the program may use what `plasmkit teach` prints.

    One that is right without those symbols keeps that meaning: `p95` may be its own name.
    """
    try:
        return compile_for_run(text, scope, names, nulls)
    except ProgramError as error:
        plain = error
    written = set(_symbols(parse(text))) - scope.entity_symbols.keys()
    if not written:
        raise plain
    from ..teach.symbols import assign_all, scope_for

    symbols, entities = assign_all(scope.catalogs, scope.entity_symbols.values())
    if written.isdisjoint(symbol.name for symbol in symbols):
        raise plain
    taught = scope_for(symbols, scope.catalogs, entities, symbols=True)
    try:
        return compile_for_run(text, taught, names, nulls)
    except ProgramError as error:
        same = (error.line, error.column, error.message) == (
            plain.line,
            plain.column,
            plain.message,
        )
        raise (plain if same else error) from None


def _symbols(node: object) -> Iterator[str]:
    """The names in a program's tree that are shaped like symbols."""
    if isinstance(node, Name):
        if not node.quoted and is_symbol(node.text, "empr"):
            yield node.text
    elif isinstance(node, tuple):
        for child in node:
            yield from _symbols(child)


def connect(plan: Plan, scope: Scope, base_urls: list[str]) -> dict[str, Connection]:
    """A connection to each catalog that the plan uses."""
    named = {node.get("catalog") for node in plan["nodes"]}
    used = [c for id, c in scope.catalogs.items() if id in named]
    # Even a program that calls nothing checks its holes against some catalog.
    return connect_to(used or list(scope.catalogs.values())[:1], scope, base_urls)


def connect_to(
    used: list[Catalog], scope: Scope, base_urls: list[str]
) -> dict[str, Connection]:
    """A connection to each of these catalogs. Nothing is opened yet.

    Each of `base_urls` is `ID=URL`, or a URL for the catalogs that none of them names.
    """
    urls = base_urls_by_catalog(base_urls, scope.catalogs)
    sharing = [c for c in used if c["id"] not in urls] if None in urls else []
    if len(sharing) > 1 and any(map(_has_secret, sharing)):
        each = " ".join(f"--base-url {catalog['id']}=URL" for catalog in sharing)
        raise UsageError(
            f"one --base-url would send an API's secret to another's server; give {each}"
        )
    return {
        catalog["id"]: _connection(catalog, urls.get(catalog["id"], urls.get(None)))
        for catalog in used
    }


def _has_secret(catalog: Catalog) -> bool:
    return bool(catalog["auth"] or from_env(schemes_of(catalog)[""]["env"]))


def _connection(catalog: Catalog, base_url: str | None) -> Connection:
    try:
        return open_connection(Api(catalog), base_url=base_url)
    except ArgumentError as error:
        if not str(error).startswith("base_url:"):
            raise
        problem = "expected an http:// or https:// URL with no query or fragment"
        if base_url is not None:
            raise UsageError(f"--base-url: {problem}") from None
        advice = f"set {catalog['base_url_env']}, or give --base-url"
        message = f"the base URL of {catalog['id']}: {problem}; {advice}"
        raise ArgumentError(message) from None

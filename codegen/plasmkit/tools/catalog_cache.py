"""A toolbox's catalogs, compiled once and cached on disk."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from ..builder.cache import inputs_digest
from ..catalog.cache import digest, read_entry, write_entry
from ..catalog.sources import Source, find
from ..errors import CatalogError
from ..runtime.program.base64_text import text_view
from ..values.documents import dumps, loads

if TYPE_CHECKING:
    from ..ir.catalog import Catalog


class CatalogCache(Mapping[str, "Catalog"]):
    """Catalogs by id, as their files were when it was made, with bytes as text.

    Raises `CatalogError` with every error in any of them.
    """

    def __init__(self, paths: Iterable[Path], cache: Path) -> None:
        self._texts: dict[str, bytes] = {}
        self._parsed: dict[str, Catalog] = {}
        sources: dict[str, Source] = {}
        errors = []
        for source in find(paths):
            if (first := sources.setdefault(source.id, source)) is not source:
                clash = f"{first.path} and {source.path} are both called `{source.id}`"
                raise CatalogError(f"{clash}; rename one")
            try:
                self._texts[source.id] = _compiled(source, cache)
            except CatalogError as error:
                errors.append(str(error))
        if errors:
            raise CatalogError("\n".join(errors))

    def hold(self, catalogs: Mapping[str, Catalog]) -> None:
        """Adds catalogs that are compiled already."""
        self._texts |= dict.fromkeys(catalogs, b"")
        self._parsed |= {id: text_view(each) for id, each in catalogs.items()}

    def __getitem__(self, id: str) -> Catalog:
        if id not in self._parsed:
            catalog = loads(text := self._texts[id])
            has_base64 = b'"base64' in text
            self._parsed.setdefault(id, text_view(catalog) if has_base64 else catalog)
        return self._parsed[id]

    def __contains__(self, id: object) -> bool:
        return id in self._texts

    def __iter__(self) -> Iterator[str]:
        return iter(self._texts)

    def __len__(self) -> int:
        return len(self._texts)

    def changed(self, hashes: Mapping[str, str]) -> list[str]:
        """The catalogs that no longer have these hashes, or are gone."""
        return [
            id
            for id, hash in hashes.items()
            if id not in self or self[id]["hash"] != hash
        ]


def _compiled(source: Source, cache: Path) -> bytes:
    path = cache / f"{digest(os.fsencode(source.path.absolute()))}.json"
    inputs = inputs_digest(source)
    if inputs is not None and (text := read_entry(path, inputs)) is not None:
        return text
    text = _compile(source)
    # A file that was saved during the compile would be cached under the wrong inputs.
    if inputs is not None and inputs == inputs_digest(source):
        write_entry(path, inputs, text)
    return text


def _compile(source: Source) -> bytes:
    from ..builder.checking import load

    catalog, diagnostics = load(source)
    if catalog is None:
        line = "{file}:{line}:{column}: {code}: {message}".format_map
        errors = (line(d.to_json()) for d in diagnostics if d.severity == "error")
        raise CatalogError("\n".join(errors))
    return dumps(catalog, ensure_ascii=True).encode()

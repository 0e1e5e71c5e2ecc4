"""Other ways to page a list, for when the mapping's own has fallen short."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

from ...runtime.api import Api
from ...runtime.operation import Operation
from .markers import Markers

if TYPE_CHECKING:
    from ...ir.catalog import Catalog
    from ...ir.http import Paging


class Guess(NamedTuple):
    """One way, as it is compiled and as a mapping's `pagination` writes it."""

    paging: Paging
    written: dict[str, Any]

    def applied_to(self, operation: Operation) -> Operation:
        assert operation.http is not None
        capability = operation.capability.copy()
        capability["mapping"] = {**operation.http, "paging": self.paging}
        catalog: Catalog = {
            **operation.api.catalog,
            "capabilities": {operation.name: capability},
        }
        return Api(catalog).operation(operation.name)


def guesses(present: Paging | None, markers: Markers, is_get: bool) -> Iterator[Guess]:
    """The likeliest first. Each keeps the fixed parameters."""
    params = present["params"] if present else {}
    in_body = present is not None and present["location"] == "body"
    if is_get and markers.link:
        yield _guess(present, {"location": "link_header"})
    for path in markers.urls if is_get else ():
        place = {"response_next_url_field": path[-1], "response_prefix": path[:-1]}
        yield _guess(present, {"location": "response_next_url", **place})
    if not (is_get or in_body):
        return
    for path in markers.cursors:
        bare = re.sub("^next[-_]?", "", path[-1], flags=re.IGNORECASE)
        names = [name for name, param in params.items() if param["kind"] == "cursor"]
        names += [bare[:1].lower() + bare[1:], "cursor", "after"]
        for name in filter(None, dict.fromkeys(names)):
            cursor = {name: {"from_response": path[-1]}}
            yield _guess(present, {"params": cursor, "response_prefix": path[:-1]})
    yield _guess(present, {"params": {"page": {"counter": 1}}})
    yield _guess(present, {"params": {"offset": {"counter": 0}}})


def _guess(present: Paging | None, written: dict[str, Any]) -> Guess:
    location = written.get("location", "query")
    paging: Paging = {
        "location": "next_url" if location == "response_next_url" else location,
        "params": {},
        "size": None,
        "body_path": [],
        "prefix": written.get("response_prefix", []),
        "next_url_key": written.get("response_next_url_field", ""),
        "stop": None,
    }
    for name, param in written.get("params", {}).items():
        if "counter" in param:
            start = param["counter"]
            paging["params"][name] = {
                "kind": "counter",
                "start": start,
                "step": 1 if name == "page" else None,
                "max": None,
            }
        else:
            paging["params"][name] = {"kind": "cursor", "key": param["from_response"]}
    if present is not None:
        fixed = {n: p for n, p in present["params"].items() if p["kind"] == "fixed"}
        paging["params"] = {**fixed, **paging["params"]}
        paging["size"] = present["size"]
        if present["location"] == "body":
            paging["location"], paging["body_path"] = "body", present["body_path"]
            written = written | {"location": "body"}
    return Guess(paging, {key: value for key, value in written.items() if value})

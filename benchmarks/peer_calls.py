"""The peers' calls, each against a hand-written one for the same reply.

This runs in the peers' environment, and prints its samples as JSON.
"""

from __future__ import annotations

import json
import sys
from collections.abc import Callable
from importlib import import_module
from typing import Any

import httpx2
from pydantic import BaseModel, TypeAdapter

from . import by_hand, measure
from .by_hand import BASE, Ticket, page_query, ticket, transport
from .measure import per_call

Calls = tuple[Callable[[int], Any], Callable[[int], Any]]


class Label(BaseModel):
    id: int
    node_id: str
    url: str
    name: str
    description: str | None
    color: str
    default: bool
    archived_at: str | None
    archived_by: str | None


class Model(BaseModel):
    id: str
    created: int
    object: str
    owned_by: str


class Models(BaseModel):
    data: list[Model]


def _label(n: int) -> dict[str, Any]:
    names = {"node_id": f"n{n}", "url": f"{BASE}/{n}", "name": f"label {n}"}
    unset = dict.fromkeys(["description", "archived_at", "archived_by"])
    return {"id": n, **names, **unset, "color": "f29513", "default": False}


def _model(n: int) -> dict[str, Any]:
    return {"id": f"model-{n}", "created": n, "object": "model", "owned_by": "system"}


def _openapi_python_client(row: Any, page: Any) -> Calls:
    get, query = (
        import_module(f"peer.api.default.ticket_{n}") for n in ("get", "query")
    )
    one, many = (
        import_module("peer").AuthenticatedClient(
            BASE,
            token="t",
            httpx_args={"transport": transport(body, import_module("httpx"))},
        )
        for body in (row, page)
    )
    return (
        lambda n: get.sync(n, client=one),
        lambda _: query.sync(client=many, **page_query(1)),
    )


def _githubkit(row: Any, page: Any) -> Calls:
    one, many = (
        import_module("githubkit")
        .GitHub(
            "t",
            base_url=BASE,
            transport=transport(body, import_module("httpx")),
            http_cache=False,
        )
        .__enter__()
        for body in (row, page)
    )
    return (
        lambda n: one.rest.issues.get_label("o", "r", str(n)).parsed_data,
        lambda _: many.rest.issues.list_labels_for_repo(
            "o", "r", page=1, per_page=100
        ).parsed_data,
    )


def _openai(row: Any, page: Any) -> Calls:
    one, many = (
        import_module("openai").OpenAI(
            api_key="t",
            base_url=BASE,
            http_client=httpx2.Client(transport=transport(body)),
        )
        for body in (row, page)
    )
    return lambda n: one.models.retrieve(str(n)), lambda _: many.models.list().data


def _compare(
    peer: Callable[[Any, Any], Calls], row: Any, page: Any, model: Any, page_type: Any
) -> dict[str, measure.Samples]:
    get, listing = peer(row, page)
    assert get(1).id == row["id"] and len(listing(0)) == 100
    one, many, rows = by_hand.client(row), by_hand.client(page), TypeAdapter(page_type)

    def sides(
        calls: int, it: Callable[[int], Any], against: Callable[[int], Any]
    ) -> measure.Samples:
        return measure.interleave(
            9, {"it": per_call(calls, it), "against": per_call(calls, against)}
        )

    return {
        "get": sides(
            100, get, lambda n: model.model_validate_json(one.get(f"/rows/{n}").content)
        ),
        "page": sides(
            20,
            listing,
            lambda _: rows.validate_json(
                many.get("/rows", params=page_query(1)).content
            ),
        ),
    }


def main() -> None:
    sys.path.insert(0, sys.argv[1])
    tickets, labels, models = (
        [make(n) for n in range(100)] for make in (ticket, _label, _model)
    )
    results = {
        "openapi-python-client": _compare(
            _openapi_python_client, tickets[1], tickets, Ticket, list[Ticket]
        ),
        "githubkit": _compare(_githubkit, labels[1], labels, Label, list[Label]),
        "openai": _compare(
            _openai, models[1], {"object": "list", "data": models}, Model, Models
        ),
    }
    print(json.dumps(results))


if __name__ == "__main__":
    main()

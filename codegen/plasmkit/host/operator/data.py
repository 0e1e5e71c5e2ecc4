"""Reads what an operator's request may see: the project, and its tenant's records."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import ExitStack
from functools import cached_property, wraps
from typing import TYPE_CHECKING, Any, NamedTuple

from starlette.requests import Request
from starlette.responses import Response

from ...agent.project.archives import Record
from ...agent.project.info import stub_status
from ...ir.catalog import declared_entities
from ...tools.http_guard import tenant_of
from ...tools.store.backends import open_store
from ...tools.store.browsing import Browser
from ...tools.store.records import RecordStore
from ..routes import HttpError, node_of

if TYPE_CHECKING:
    from ...ir.catalog import Auth, Catalog

DEFAULT_LIMIT = 50
MAX_LIMIT = 200
MAX_OFFSET = 10_000


class PageRange(NamedTuple):
    limit: int
    offset: int = 0

    @property
    def peeking(self) -> PageRange:
        """One item more, which tells whether another page follows."""
        return PageRange(self.limit + 1, self.offset)


def window_of(request: Request, most_offset: int = MAX_OFFSET) -> PageRange:
    return PageRange(
        _number(request, "limit", DEFAULT_LIMIT, 1, MAX_LIMIT),
        _number(request, "offset", 0, 0, most_offset),
    )


def _number(request: Request, name: str, default: int, least: int, most: int) -> int:
    text = request.query_params.get(name, str(default))
    digits = text.isascii() and text.isdecimal() and len(text) < 12
    if not digits or not least <= int(text) <= most:
        message = f"`{name}` is a whole number from {least} to {most}."
        raise HttpError(400, f"bad_{name}", message=message)
    return int(text)


SUBAGENT = "subagent:"
"""How the name of a sub-agent's toolbox starts."""
_MAX_DAMAGED_IN_A_ROW = 200


class OperatorData:
    """What one request may read. Its methods block."""

    def __init__(self, request: Request, resources: ExitStack) -> None:
        self._node, self._resources = node_of(request), resources
        agent = self._node.agent
        self.project, self.archives = agent.project, agent.archives
        self.tenant = tenant_of(request.scope)

    @cached_property
    def database(self) -> RecordStore:
        # Its own, since a reload closes the agent's, and an agent with no catalog has none.
        database = open_store(self._node.paths)
        self._resources.callback(database.close)
        return database

    @cached_property
    def state(self) -> Browser:
        return Browser(self.database, self.tenant)

    def records(self, kind: str, window: PageRange) -> list[Record]:
        """A damaged record takes no place in the list, so pages neither skip nor repeat."""
        wanted = asked = window.offset + window.limit
        found = self.archives.list(kind, self.tenant, asked)
        while len(found) < wanted:
            asked += wanted - len(found) + _MAX_DAMAGED_IN_A_ROW
            known, found = len(found), self.archives.list(kind, self.tenant, asked)
            if len(found) <= known:
                break
        return found[window.offset : wanted]

    def catalogs(self) -> list[dict[str, Any]]:
        project = self.project
        return [
            {
                "entryId": id,
                "label": id,
                "rootDir": str(project.roots.project / project.catalog_paths[id]),
                "catalogCgsHash": catalog["hash"],
                "authScheme": _scheme(catalog["auth"]),
                "entityCount": len(declared_entities(catalog)),
                "capabilityCount": len(catalog["capabilities"]),
                "stub": stub_status(project, id),
            }
            for id, catalog in project.catalogs.items()
        ]

    def catalogs_of(self, toolbox: str) -> dict[str, Catalog]:
        owners = {SUBAGENT + each.name: each for each in self.project.subagents}
        return owners.get(toolbox, self.project).catalogs


def reading(
    answer: Callable[[Request, OperatorData], Response],
) -> Callable[[Request], Response]:
    """An endpoint that is not async, which Starlette therefore runs in a thread."""

    @wraps(answer)
    def endpoint(request: Request) -> Response:
        with ExitStack() as resources:
            return answer(request, OperatorData(request, resources))

    return endpoint


def _scheme(auth: Auth | None) -> str:
    """As `domain.yaml` spells it."""
    if auth is None:
        return "none"
    if auth["scheme"] == "client_credentials":
        return "oauth2_client_credentials"
    bearer = auth["name"].lower() == "authorization" and auth["prefix"] == "Bearer "
    return "bearer_token" if bearer else f"api_key_{auth['scheme']}"

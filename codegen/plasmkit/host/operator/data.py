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
from ...tools.connections import ApiConnections
from ...tools.http_guard import tenant_of
from ...tools.store.backends import open_store
from ...tools.store.browsing import Browser, PlanEntry
from ...tools.store.plans import Plans, StoredPlan
from ...tools.store.records import RecordStore
from ..events import Frame
from ..routes import HttpError, node_of
from ..store import ConversationStatus
from .plans import PlanView, state_of

if TYPE_CHECKING:
    from ...ir.catalog import Auth, Catalog

DEFAULT_LIMIT = 50
MAX_LIMIT = 200
MAX_OFFSET = 10_000
MAX_EVENTS = 5_000
"""How many of a conversation's events one page reads."""


class PageRange(NamedTuple):
    limit: int
    offset: int = 0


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
        self._apis: dict[str, ApiConnections] = {}

    @cached_property
    def database(self) -> RecordStore:
        # Its own, since a reload closes the agent's, and an agent with no catalog has none.
        database = open_store(self._node.paths)
        self._resources.callback(database.close)
        return database

    @cached_property
    def state(self) -> Browser:
        return Browser(self.database, self.tenant)

    def ping(self) -> None:
        """Raises `StateError` unless the database answers."""
        self.state.ping()

    def conversations(self, limit: int, offset: int = 0) -> list[ConversationStatus]:
        return self._node.store.recent(self.tenant, limit, offset)

    def conversation(self, id: str) -> ConversationStatus | None:
        found = self._node.store.status_of(id)
        return found if found and found.tenant == self.tenant else None

    def events(self, conversation: ConversationStatus, skipped: int = 0) -> list[Frame]:
        """The latest `MAX_EVENTS`, leaving out the last `skipped`."""
        last = conversation.last_event - skipped
        after, found = max(last - MAX_EVENTS, 0), list[Frame]()
        while after < last and (
            more := self._node.store.frames(conversation.id, after)
        ):
            found += (each for each in more if each["id"] <= last)
            after = more[-1]["id"]
        return found

    def plans(self, limit: int, offset: int = 0, **only: Any) -> list[PlanView]:
        return [self.view(each) for each in self.state.plans(limit, offset, **only)]

    def view(self, entry: PlanEntry) -> PlanView:
        state = state_of(entry, self.fates, lambda: self._apis_of(entry.toolbox))
        return PlanView(entry, *state)

    def fates(self, plan: StoredPlan) -> list[tuple[str, str]]:
        return Plans(self.database).fates(plan)

    def _apis_of(self, toolbox: str) -> ApiConnections:
        """They tell where requests would go now, and send none."""
        if toolbox not in self._apis:
            self._apis[toolbox] = apis = ApiConnections(self.catalogs_of(toolbox), {})
            self._resources.callback(apis.close)
        return self._apis[toolbox]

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

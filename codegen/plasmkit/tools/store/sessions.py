"""Stores sessions and each tenant's symbol table, and formats the refs that name them."""

from __future__ import annotations

import base64
import hashlib
import logging
import os
import re
import secrets
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import quote
from uuid import UUID

from ...teach.symbols import Symbol
from ...teach.table import HEADER
from .layout import Activity, key_of, owner_address
from .records import RecordStore, StateError

if TYPE_CHECKING:
    from ...lang.scope import EntityId

T = TypeVar("T")


@dataclass
class ToolSession:
    """`hashes` are those of the seeds' catalogs when `lines`, its table, was taught.

    `symbols` is its owner's whole table, which only grows. `key` is its address.
    """

    key: str
    id: UUID
    intent: str
    seeds: list[EntityId]
    hashes: dict[str, str]
    lines: list[str]
    waves: list[dict[str, Any]]
    symbols: list[Symbol]


class Sessions:
    """The sessions of the toolboxes called `name`."""

    def __init__(self, store: RecordStore, name: str) -> None:
        self._store, self._name = store, name

    def find(self, tenant: str, id: UUID) -> ToolSession | None:
        owner = owner_address(tenant, self._name)
        if (stored := self._store.read(key_of("sessions", owner, str(id)))) is None:
            return None
        # Read second, so that it has every symbol that the session was taught.
        if (table := self._store.read(key_of("owners", owner))) is None:
            raise StateError("the store has lost this session's symbol table")
        return _session(owner, id, stored, table)

    def edit(
        self, tenant: str, id: UUID, intent: str, change: Callable[[ToolSession], T]
    ) -> T:
        """Calls `change` on the session, opened if need be, and saves what it did.

        If someone else wrote first, `change` is called again on a fresh copy. New symbols
        are saved before the session, so that no two callers give out the same one.
        """
        owner, now = owner_address(tenant, self._name), time.time()
        empty = {"name": self._name, "symbols": [], "first_plan": 0, "first_page": 1}
        attempts: list[tuple[dict[str, Any], T]] = []

        def teach(stored: Any, old: Any) -> Any:
            table = old or empty
            stored = stored or self._new(intent, table)
            session = _session(owner, id, stored, table)
            result = change(session)
            taught = {name: getattr(session, name) for name in _TAUGHT}
            attempts.append((stored | taught | {"updated_at": now}, result))
            grew = old is None or len(session.symbols) > len(old["symbols"])
            return (
                table | {"symbols": list(map(list, session.symbols))} if grew else None
            )

        def save(stored: Any) -> Any:
            self._store.update(key_of("owners", owner), lambda old: teach(stored, old))
            return attempts[-1][0]

        self._store.put(Activity(now, f"{owner}/{id}").key, 0)
        self._store.update(key_of("sessions", owner, str(id)), save)
        return attempts[-1][1]

    def offer(self, tenant: str, choices: list[EntityId]) -> str:
        """Keeps the answers to a question, and gives the ref to answer it by."""
        ref = f"rt_{secrets.token_hex(6)}"
        key = key_of("routings", owner_address(tenant, self._name), ref)
        self._store.put(key, {"choices": choices, "stored_at": time.time()})
        return ref

    def offered(self, tenant: str, ref: str) -> list[EntityId] | None:
        if not _ROUTING.fullmatch(ref):
            return None
        key = key_of("routings", owner_address(tenant, self._name), ref)
        if (found := self._store.read(key)) is None:
            return None
        return [(catalog, entity) for catalog, entity in found["choices"]]

    def _new(self, intent: str, table: dict[str, Any]) -> dict[str, Any]:
        """Its refs start past those of every session that was pruned."""
        return {
            "name": self._name,
            "intent": intent,
            "seeds": [],
            "hashes": {},
            "lines": [],
            "waves": [],
            "first_plan": table["first_plan"],
            "next_plan": table["first_plan"],
            "first_page": table["first_page"],
            "next_page": table["first_page"],
            "plan_count": 0,
        }


def _session(
    owner: str, id: UUID, stored: dict[str, Any], table: dict[str, Any]
) -> ToolSession:
    return ToolSession(
        f"{owner}/{id}",
        id,
        stored["intent"],
        [(catalog, entity) for catalog, entity in stored["seeds"]],
        dict(stored["hashes"]),
        list(stored["lines"]),
        list(stored["waves"]),
        list(map(Symbol._make, table["symbols"])),
    )


def take_number(store: RecordStore, session: str, kind: str) -> int:
    """The session's next `plan` or `page` number."""
    counter = f"next_{kind}"

    def take(old: Any) -> Any:
        return old and old | {
            counter: old[counter] + 1,
            "plan_count": old["plan_count"] + (kind == "plan"),
            "updated_at": time.time(),
        }

    if (taken := store.update(key_of("sessions", session), take)) is None:
        raise StateError("the session was pruned during this call")
    return int(taken.value[counter]) - 1


_TAUGHT = ("seeds", "hashes", "lines", "waves")
_ROUTING = re.compile(r"rt_[0-9a-f]{12}")
_SESSION = re.compile(r"l_([\w-]{22})", re.ASCII)
_NUMBERED = re.compile(r"(?:(l_[\w-]{22})_)?(pc|pg)(0|[1-9]\d{0,8})", re.ASCII)


def session_id_for(tenant: str, intent: str) -> UUID:
    """The same for the same intent, so a model that repeats itself finds its session."""
    named = f"{tenant}\0{intent.strip()}".encode(errors="surrogatepass")
    return UUID(bytes=hashlib.sha256(named).digest()[:16], version=5)


def session_ref(id: UUID) -> str:
    return "l_" + base64.urlsafe_b64encode(id.bytes).decode().rstrip("=")


def read_session(ref: str) -> UUID | None:
    if (match := _SESSION.fullmatch(ref.strip("`"))) is None:
        return None
    return UUID(bytes=base64.urlsafe_b64decode(match[1] + "=="))


def read_numbered(ref: str, kind: str, session: UUID) -> int | None:
    """The number of a `pc` or `pg` ref, unless it names another session."""
    match = _NUMBERED.fullmatch(ref.strip("`"))
    if match and match[2] == kind and match[1] in (None, session_ref(session)):
        return int(match[3])
    return None


def tsv_path(folder: Path, toolbox: str, session_id: str) -> Path:
    prefix = "" if toolbox == "default" else f"{quote(toolbox, safe='')[:100]}."
    return folder / "sessions" / f"{prefix}{session_id}.teaching.tsv"


def write_tsv(path: Path, lines: list[str]) -> None:
    """The database has the table, so a failure here is only logged."""
    text = "".join(f"{line}\n" for line in (HEADER, *lines))
    try:
        path.parent.mkdir(exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as file:
            file.write(text.encode(errors="backslashreplace"))
        os.replace(file.name, path)
    except OSError as error:
        logging.getLogger("plasmkit.tools").warning("cannot write %s: %s", path, error)

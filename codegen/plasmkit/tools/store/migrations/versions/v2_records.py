"""The tools' tables become records in one table. The keys are spelled out here, since a
released migration must not change when the code does."""

import base64
import hashlib
import json
import re
import secrets
from collections import defaultdict
from collections.abc import Iterator
from itertools import product
from typing import Any
from uuid import UUID

import sqlalchemy as sa
from alembic import op

from plasmkit.tools.store.records import encode
from plasmkit.values.documents import loads

revision = "2"
down_revision = "1"

_OLD = ["writes", "plans", "pages", "routings", "runs", "sessions", "symbols", "owners"]
_LAST_MICROSECOND = 10**17 - 1
Records = Iterator[tuple[str, Any]]
Awaited = set[tuple[str, str, str]]


def upgrade() -> None:
    db = op.get_bind()
    if db.dialect.name == "postgresql":  # A process of the last release may be running.
        names = ", ".join(f"plasm_{name}" for name in reversed(_OLD))
        op.execute(f"LOCK TABLE {names} IN ACCESS EXCLUSIVE MODE")
    key_type = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
    table = op.create_table(
        "plasm_records",
        sa.Column("key", key_type, primary_key=True),
        sa.Column("version", sa.Text, nullable=False),
        sa.Column("value", sa.Text, nullable=False),
    )
    awaited = _awaited()
    for owner in _rows("SELECT * FROM plasm_owners"):
        for key, value in _owner(owner, awaited):
            row = {"key": f"tools/{key}", "value": encode(value)}
            db.execute(table.insert(), row | {"version": secrets.token_hex(12)})
    for name in _OLD:
        op.drop_table(f"plasm_{name}")


def _rows(query: str, key: Any = None) -> list[Any]:
    return list(op.get_bind().execute(sa.text(query), {"key": key}))


def _decoded(row: Any, names: str) -> dict[str, Any]:
    return {name: loads(getattr(row, name)) for name in names.split()}


def _part(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:32]


def _activity(session: str, at: float, plan: int | str) -> tuple[str, int]:
    tenant, rest = session.split("/", 1)
    age = _LAST_MICROSECOND - round(at * 1e6)
    return f"activity/{tenant}/{age:017}/{rest}/{plan}/-", 0


def _awaited() -> Awaited:
    """The plans that the server's open turns may still run. That release left a plan
    waiting when its turn was cancelled, so the plan's own status does not tell."""
    if not sa.inspect(op.get_bind()).has_table("plasm_turns"):
        return set()
    query = (
        "SELECT c.tenant, t.body FROM plasm_conversations c JOIN plasm_turns t"
        " ON t.conversation = c.id AND t.number ="
        " (SELECT max(number) FROM plasm_turns WHERE conversation = c.id)"
    )
    return {
        (_part(loads(tenant)), *names)
        for tenant, body in op.get_bind().execute(sa.text(query))
        for names in _plans_in(json.loads(body))
    }


def _plans_in(turn: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """The session's and the plan's ref in each open call of a turn and its sub-agents."""
    if turn["outcome"] is not None:
        return
    for part in (
        part for message in turn["messages"][-1:] for part in message["parts"]
    ):
        if part["part_kind"] == "tool-call" and part["tool_name"] == "plasm_run":
            sessions = re.findall(r"l_[\w-]{22}", arguments := str(part["args"]))
            yield from product(sessions, re.findall(r"pc\d+", arguments))
    for theirs in turn["delegations"].values():
        for last in theirs["turns"][-1:]:
            yield from _plans_in(last)


def _owner(owner: Any, awaited: Awaited) -> Records:
    name, tenant = loads(owner.name), _part(loads(owner.tenant))
    address = f"{tenant}/{_part(name)}"
    query = "SELECT * FROM plasm_symbols WHERE owner = :key ORDER BY position"
    symbols = [
        [row.name, loads(row.catalog), row.hash, loads(row.meaning)]
        for row in _rows(query, owner.key)
    ]
    firsts = {"first_plan": owner.first_plan, "first_page": owner.first_page}
    yield f"owners/{address}", {"name": name, "symbols": symbols, **firsts}

    [mark] = _rows(
        "SELECT count(*), count(*) FILTER (WHERE w.fate = 'unknown'), max(p.key)"
        " FROM plasm_writes w JOIN plasm_plans p ON p.key = w.plan"
        " JOIN plasm_sessions s ON s.key = p.session WHERE s.owner = :key",
        owner.key,
    )
    yield f"marks/{address}", ".".join(map(str, mark))

    for row in _rows("SELECT * FROM plasm_routings WHERE owner = :key", owner.key):
        routing = {"choices": loads(row.choices), "stored_at": row.created_at}
        yield f"routings/{address}/{row.ref}", routing

    runs = defaultdict(list)
    query = "SELECT id, archived_at FROM plasm_runs WHERE owner = :key ORDER BY 2"
    for id, at in _rows(query, owner.key):  # One at a time, as a run may be large.
        [(text,)] = _rows("SELECT record FROM plasm_runs WHERE id = :key", id)
        record = loads(text)
        names = record.get("logical_session_ref"), record.get("plan_commit_ref")
        runs[names].append([id, at])
        yield f"runs/{tenant}/{id}", {"name": name, "record": record, "stored_at": at}

    for (key,) in _rows("SELECT key FROM plasm_sessions WHERE owner = :key", owner.key):
        [row] = _rows("SELECT * FROM plasm_sessions WHERE key = :key", key)
        yield from _session(f"{address}/{row.id}", name, row, runs, awaited)


def _session(
    address: str, name: str, session: Any, runs: dict[Any, Any], awaited: Awaited
) -> Records:
    plans = _rows("SELECT * FROM plasm_plans WHERE session = :key", session.key)
    pages = _rows("SELECT * FROM plasm_pages WHERE session = :key", session.key)
    record = _decoded(session, "intent seeds hashes lines waves") | {
        "name": name,
        "first_plan": min((p.number for p in plans), default=session.next_plan),
        "next_plan": session.next_plan,
        "first_page": min((p.number for p in pages), default=session.next_page),
        "next_page": session.next_page,
        "plan_count": len(plans),
        "updated_at": session.updated_at,
    }
    yield f"sessions/{address}", record
    yield _activity(address, session.updated_at, "-")
    for page in pages:
        yield f"pages/{address}/{page.number}", loads(page.state)
    ref = "l_" + base64.urlsafe_b64encode(UUID(session.id).bytes).decode().rstrip("=")
    for plan in plans:
        names, status = (ref, f"pc{plan.number}"), plan.status
        if status == "waiting" and (address.partition("/")[0], *names) not in awaited:
            status = "abandoned"
        yield from _plan(address, plan, status, runs.get(names, []))


def _plan(session: str, plan: Any, status: str, runs: list[Any]) -> Records:
    address = f"{session}/{plan.number}"
    query = "SELECT * FROM plasm_writes WHERE plan = :key ORDER BY position"
    log = [[row.fate, loads(row.description)] for row in _rows(query, plan.key)]
    texts = "program reasoning compiled hashes places review outcome"
    record = _decoded(plan, texts) | {
        "writes": bool(plan.writes),
        "status": status,
        "pulse": plan.pulse,
        "created_at": plan.created_at,
        "heard_at": plan.created_at,
        "targets": None,
        "origin": None,
        "runs": runs,
        "log": log,
        "log_parts": 0,
    }
    yield f"plans/{address}", record
    yield _activity(session, plan.created_at, plan.number)
    if status in ("waiting", "running"):
        yield f"open/{address}", 0

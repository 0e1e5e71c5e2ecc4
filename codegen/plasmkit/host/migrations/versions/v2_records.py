"""Moves conversations, with their turns and events, from their own tables to records."""

import json
from datetime import datetime
from typing import Any

import sqlalchemy as sa
from alembic import op

from plasmkit.tools.store.records import encode, key_part
from plasmkit.values.documents import loads

revision = "2"
down_revision = "1"

_FENCE = "migrated"
_PAGE_EVENTS = 100
_INSERT = sa.text(
    "INSERT INTO plasm_records (key, version, value) VALUES (:key, 'migrated', :value)"
)


def upgrade() -> None:
    db = op.get_bind()
    if db.dialect.name == "postgresql":  # A node of the last release may be running.
        op.execute("LOCK TABLE plasm_conversations IN ACCESS EXCLUSIVE MODE")
    for id in db.scalars(sa.text("SELECT id FROM plasm_conversations")).all():
        records = _records(db, id).items()
        db.execute(_INSERT, [{"key": k, "value": encode(v)} for k, v in records])
    for table in "plasm_events", "plasm_turns", "plasm_conversations", "plasm_nodes":
        op.drop_table(table)


def _records(db: sa.Connection, id: str) -> dict[str, Any]:
    def bodies(table: str) -> list[str]:
        query = f"SELECT body FROM {table} WHERE conversation = :id ORDER BY number"
        return list(db.scalars(sa.text(query), {"id": id}))

    query = sa.text("SELECT * FROM plasm_conversations WHERE id = :id")
    row = db.execute(query, {"id": id}).one()
    events = [json.loads(body) for body in bodies("plasm_events")]
    parts: dict[str, Any] = {"header": row.header} if row.header else {}
    parts |= {f"turn-{n}": body for n, body in enumerate(bodies("plasm_turns"))}
    for start in range(0, len(events), _PAGE_EVENTS):
        page = events[start : start + _PAGE_EVENTS]
        parts[f"events-{page[-1]['id']}"] = page
    created = row.updated_at
    if events:
        created = datetime.fromisoformat(events[0]["at"]).timestamp()
    tenant, countdown = loads(row.tenant), 10**16 - int(created * 1e6)
    job = f"host/jobs/turn/{int(row.updated_at * 1e6):017d}_{row.job}_{id}"
    records = {f"host/parts/{id}/{name}_{_FENCE}": v for name, v in parts.items()}
    records[f"host/recent/{key_part(tenant)}/{countdown:016d}_{id}"] = {}
    if row.status == "running":
        records[job] = {"holder": "", "at": row.updated_at}
    records[f"host/conversations/{id}"] = {
        "id": id,
        "tenant": tenant,
        "token_digest": row.token_digest,
        "title": json.loads(row.header or "{}").get("title") or "",
        "status": row.status,
        "job": job,
        "input": loads(row.input),
        "fence": _FENCE,
        "claims": row.claims,
        "cancelled": bool(row.cancelled),
        "result": loads(row.result),
        "result_event": row.result_event,
        "last_event": row.last_event,
        "parts": dict.fromkeys(parts, _FENCE),
        "events": [],
        "created_at": created,
        "updated_at": row.updated_at,
    }
    return records

"""The result of `discover_capabilities`."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

from .index import MAX_INTENT, Hit, Index
from .picker import decide

if TYPE_CHECKING:
    from ...lang.scope import EntityId

_HEADER = "api\tentity\tdescription\toutgoing_relations"
_MAX_ROWS = 12
_MAX_PER_CATALOG = 8
_MAX_DESCRIPTION = 200
_MAX_RELATIONS = 120
_MAX_APIS = 600
_DECISIONS = {"clarify": "clarify", "hard_miss": "no_match"}


def discover(index: Index, intent: str) -> str:
    """A `tsv` fence of the best entities, then notes. The intent is never echoed."""
    hits = index.search(intent)
    outcome = decide(hits, ()).outcome
    rows = shortlist(hits)
    lines = ["```tsv", f"# decision: {_DECISIONS.get(outcome, 'match')}", _HEADER]
    lines += [*(_row(index, entity) for entity in rows), "```"]
    if len(hits) > len(rows):
        lines.append(f"Weaker matches left out: {len(hits) - len(rows)}.")
    if len(intent.strip()) > MAX_INTENT:
        lines.append(f"Only the intent's first {MAX_INTENT} characters were read.")
    if outcome == "clarify":
        lines.append("Several APIs fit. Choose one, or ask the user which is meant.")
    elif outcome == "hard_miss":
        apis = _cell(", ".join(index.apis), _MAX_APIS)
        lines.append(f"Try again, naming the kind of record or one of the APIs: {apis}")
    return "\n".join(lines)


def shortlist(hits: Sequence[Hit]) -> list[EntityId]:
    """The entities that get a row, best first."""
    taken: Counter[str] = Counter()
    rows = []
    for hit in hits:
        taken[hit.entity[0]] += 1
        if taken[hit.entity[0]] <= _MAX_PER_CATALOG:
            rows.append(hit.entity)
    return rows[:_MAX_ROWS]


def summary(index: Index, entity: EntityId) -> str:
    """One short line that is safe in a table: its description, or else a capability's."""
    texts = [index.entity(entity)["description"]]
    texts += [capability["description"] for capability in index.capabilities(entity)]
    return _cell(next((text for text in texts if text.strip()), ""), _MAX_DESCRIPTION)


def _row(index: Index, entity: EntityId) -> str:
    relations = index.entity(entity)["relations"].values()
    ways = ", ".join(f"{r['name']}→{r['target']}" for r in relations if r["link"])
    cells = *map(_plain, entity), summary(index, entity), _cell(ways, _MAX_RELATIONS)
    return "\t".join(cells)


def _cell(text: str, limit: int) -> str:
    text = _plain(text)
    return text if len(text) <= limit else text[: limit - 1].rstrip() + "…"


def _plain(text: str) -> str:
    """Text that can neither end a cell or a row, nor close a fence."""
    visible = "".join(c if c.isprintable() else " " for c in text)
    return re.sub("`{3,}", "`", " ".join(visible.split()))

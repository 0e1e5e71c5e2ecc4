"""A run's results: their paging state, and their rendering as size-limited TSV."""

from __future__ import annotations

import sys
from bisect import bisect_left
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from ..ir.graph import alternatives, resolve
from ..ir.json_types import inlined, innermost
from ..runtime.http.effects import Flow
from ..runtime.program.base64_text import is_binary
from ..runtime.program.context import RunContext
from ..runtime.program.cursor import ListCursor
from ..runtime.program.errors import fault
from ..runtime.program.execute import rows_of
from ..runtime.program.rows import Item
from ..terminal import plural
from ..values.documents import dumps
from .redaction import Mask, bounded_line, cut, fence, one_line

if TYPE_CHECKING:
    from ..ir.catalog import Catalog, Field
    from ..ir.plan import Root
    from ..ir.types import Types, ValueType


class Pages(Protocol):
    """One session's page handles. A state is JSON and holds no credentials."""

    def put(self, state: dict[str, Any]) -> str:
        """A new handle, such as `pg3`."""

    def get(self, handle: str) -> dict[str, Any]:
        """Raises `LookupError`, saying why, if it is unknown or its catalog has changed."""

    def writes(self) -> str:
        """Text that changes whenever a write of this tenant starts or ends."""


class Outcome(NamedTuple):
    """`text` is for a model. `message` is one line, and `results` has for each root
    `{"label", "rows"}`, with every value whole. `facts` go to the tool's result."""

    ok: bool
    text: str
    message: str
    results: list[dict[str, Any]]
    facts: dict[str, str] | None = None


STATE_VERSION = 1
PAGE_SIZE = 25

_STORED = ("label", "catalogs", "size", "columns", "withheld", "views", "walk")


@dataclass
class RootResult:
    """`rows` are those in hand, with secrets masked, and `before` counts earlier ones.

    `walk` is the rest of the list, whose rows are made by each of `views` in turn.
    `home` is a handle whose state holds these rows already, and how many come first there.
    `calls` counts the calls that succeeded, if the rows are a write's.
    `ignored` says which row showed that the server ignored a test, if one did.
    `masked` is whether a secret has been masked in any of its rows.
    """

    label: str
    catalogs: dict[str, str]
    size: int
    columns: list[str]
    withheld: list[str]
    views: list[Root]
    rows: list[dict[str, Any]] = field(default_factory=list)
    walk: dict[str, Any] | None = None
    before: int = 0
    home: tuple[str, int] | None = None
    calls: int | None = None
    ignored: str | None = None
    masked: bool = False

    @staticmethod
    def load(pages: Pages, handle: str, at: Sequence[int] = (1, 1)) -> RootResult:
        """Raises `ProgramError`, placed `at`, if the handle cannot be used."""
        try:
            state = pages.get(handle)
            if state.get("version") != STATE_VERSION:
                raise LookupError("Another version of plasmkit made this handle.")
            home, skip = state["home"] or (handle, 0)
            rows = (pages.get(home) if state["home"] else state)["rows"][skip:]
        except LookupError as error:
            reason = " ".join(map(str, error.args))
            raise fault("unknown_page", at, f"`{handle[:60]}`: {reason}") from None
        stored = {name: state[name] for name in _STORED}
        stored["ignored"] = state.get("ignored")
        stored["masked"] = state.get("masked", True)
        return RootResult(
            **stored, rows=rows, before=state["before"], home=(home, skip)
        )

    def state_after(self, shown: int) -> dict[str, Any]:
        # Pointing at stored rows keeps a long result from being copied for every page.
        home = self.home and [self.home[0], self.home[1] + shown]
        return {
            "version": STATE_VERSION,
            **{name: getattr(self, name) for name in _STORED},
            "rows": [] if home else self.rows[shown:],
            "before": self.before + shown,
            "home": home,
            "ignored": self.ignored,
            "masked": self.masked,
        }

    def add(self, items: list[Item], mask: Mask) -> None:
        for view in self.views:
            items = [Item(row) for row in rows_of(view, items)]
        rows = [mask.value(item.sent) for item in items]
        self.masked = self.masked or rows != [item.sent for item in items]
        self.rows = self.rows + rows
        self.home = None

    def read(self, walk: ListCursor, mask: Mask) -> Flow[None]:
        """Fill a page from a walk, and learn whether more remain."""
        # A secret with no reference can be neither stored nor masked, so its list is read whole.
        is_storable = mask.revealed(mask.stored(walk.nodes)) == walk.nodes
        wanted = self.size - len(self.rows) if is_storable else sys.maxsize
        self.add((yield from walk.take(wanted)), mask)
        saved = walk.save(mask.stored)
        self.walk = saved and saved | {"nodes": mask.stored(saved["nodes"])}
        self.ignored = self.ignored or mask.value(walk.ignored)

    def fill(self, run: RunContext, mask: Mask, pages: Pages) -> Flow[None]:
        if self.walk is not None and len(self.rows) <= self.size:
            walk = ListCursor(run, mask.revealed(self.walk), pages.writes())
            yield from self.read(walk, mask)

    def as_root(self, root: Root) -> RootResult:
        """These rows, as a program returns them."""
        label, size = root["label"] or self.label, root["page_size"] or self.size
        result = replace(self, label=label, size=size)
        if root["projected"]:
            result.rows = rows_of(root, [Item(row) for row in self.rows])
            result.views, result.home = [*self.views, root], None
            result.columns, result.withheld = list(root["columns"] or ()), []
        return result


def case_note(run: RunContext) -> list[str]:
    """Notes on the columns where `~` has judged a row otherwise than `~*` would."""
    return [
        f"note: `{bounded_line(name, 60)}~` missed {plural(count, 'row')} only by case."
        " Use `~*` to match any case."
        for name, count in sorted(run.case_misses.items())[:3]
    ]


def withheld(root: Root, catalogs: Mapping[str, Catalog]) -> list[str]:
    """The fields that are too bulky to show unless a program asks for them by name."""
    if root["projected"] or not root["entity"]:
        return []
    catalog = catalogs[root["entity"][0]]
    fields = catalog["entities"][root["entity"][1]]["fields"]
    return [name for name, field in fields.items() if _bulky(field, catalog["types"])]


def _bulky(field: Field, types: Types) -> bool:
    type = innermost(inlined(field["type"], types))
    return (
        type["type"] in ("blob", "bytes")
        or (type["type"] == "string" and type["semantics"] != "short")
        or field["hints"].get("agent_presentation") == "reference_only"
    )


WITHHELD = "(in artifact)"

_LONG_CELL = 2_000
"""Where rows compete for room, a cell is cut to this before any row is put off."""
_SHORT_CELL = 24
_MAX_NAME_LENGTH = 120
_MIN_ROOM = 1_000
"""A root that cannot have what it needs, nor this much, gets only a handle."""
_ANY_HANDLE = "pg999999999"


class _Table(NamedTuple):
    text: str
    rows: int


def _as_taught(result: RootResult, catalogs: Mapping[str, Catalog]) -> RootResult:
    """The first page of a result, with only the declared members of its nested values."""
    root = result.views[0]
    ids = root["entity"][:1] if root["entity"] else list(result.catalogs)
    if len(ids) != 1:
        return result
    types, columns = catalogs[ids[0]]["types"], root["columns"] or {}
    declared = {name: [c["type"]] for name, c in columns.items() if c["type"]}
    page = [
        {k: _declared(v, declared.get(k, []), types) for k, v in row.items()}
        for row in result.rows[: result.size]
    ]
    return replace(result, rows=page + result.rows[result.size :])


def _declared(value: Any, options: list[ValueType], types: Types) -> Any:
    """A value of one of these types, less the members that none declares or invites."""
    if not isinstance(value, list | dict):
        return value
    forms = [resolve(t, types) for each in options for t in alternatives(each, types)]
    if any(form["type"] in ("json", "map", "tuple") for form in forms):
        return value
    if isinstance(value, list):
        items = [form["items"] for form in forms if form["type"] == "array"]
        return [_declared(each, items, types) for each in value] if items else value
    members: dict[str, list[ValueType]] = {}
    for form in forms:
        if form["type"] == "object":
            if "extra" in form or "patterned" in form or not form["members"]:
                return value
            for member in form["members"]:
                members.setdefault(member["path"][0], []).append(member["type"])
    kept = {
        k: _declared(v, members[k], types) for k, v in value.items() if k in members
    }
    return kept or value  # One that is nothing like its type is better shown than lost.


def render(
    whole: list[RootResult], catalogs: Mapping[str, Catalog], pages: Pages, room: int
) -> tuple[str, list[int]]:
    """The text, and how many rows of each result it shows. The rest get handles."""
    results = [_as_taught(result, catalogs) for result in whole]

    def cost(result: RootResult, table: _Table | None) -> int:
        return len(_section(result, table, lambda: _ANY_HANDLE)) + len("\n\n")

    tables: list[_Table | None] = [_fit(result, room) for result in results]
    needs = [cost(*pair) for pair in zip(results, tables, strict=True)]
    least = [cost(result, None) for result in results]
    spare = room - sum(least)
    # The smallest first, so that what they leave of their shares goes to the larger.
    for done, at in enumerate(sorted(range(len(results)), key=needs.__getitem__)):
        share = least[at] + min(spare, max(spare // (len(results) - done), _MIN_ROOM))
        if needs[at] > share:
            tables[at] = _fit(results[at], share) if share >= _MIN_ROOM else None
        spare -= cost(results[at], tables[at]) - least[at]

    sections, counts = [], [table.rows if table else 0 for table in tables]
    for result, table, count in zip(whole, tables, counts, strict=True):
        handle = _handler(pages, result, count)
        sections.append(_section(result, table, handle))
    return "\n\n".join(sections), counts


def _handler(pages: Pages, result: RootResult, shown: int) -> Callable[[], str]:
    return lambda: pages.put(result.state_after(shown))


def _section(
    result: RootResult, table: _Table | None, handle: Callable[[], str]
) -> str:
    """With no table it is one line, so short that the most roots allowed all fit."""
    shown, total = table.rows if table else 0, len(result.rows)
    label = one_line(result.label[: 60 if table else 24])
    if not total and result.calls is not None:
        return f"## {label} ({plural(result.calls, 'call')} succeeded)"
    if table is None and not total:
        return f"## {label} (0 rows)"
    if table is None:
        known = plural(total, "row") + " or more" * (result.walk is not None)
        return f"## {label} ({known}): no room; run_ref `{handle()}`"
    facts = plural(shown, "row")
    if result.before and shown:
        facts += f", from row {result.before + 1}"
    if result.walk is not None:
        facts += ", more remain"
    elif shown < total or result.before:
        facts += f", of {result.before + total} in all"
    lines = [f"## {label} ({facts})", table.text]
    if shown < total or result.walk is not None:
        lines.append(f"For more, call `plasm_run` with run_ref `{handle()}`.")
    return "\n".join(filter(None, lines))


def _fit(result: RootResult, room: int) -> _Table:
    """The most of a page that fits: by cutting long cells, then by putting rows off,
    and for a single row by cutting all its cells and at last by leaving columns out."""
    rows = result.rows[: min(result.size, room)]
    hidden = set(result.withheld)
    texts = [{k: _text(v, k in hidden) for k, v in row.items()} for row in rows]

    def draw(height: int, longest: int, width: int | None = None) -> _Table | None:
        names = list(dict.fromkeys(chain(result.columns, *texts[:height])))
        if not names:
            return _Table("", height)
        shown = names[:width]
        lines = ["\t".join(bounded_line(_doubled(n), _MAX_NAME_LENGTH) for n in shown)]
        used = len(lines[0])
        for row in texts[:height]:
            if used > room:
                return None
            lines.append("\t".join(_cell(row.get(n, ""), longest) for n in shown))
            used += len(lines[-1]) + 1
        text = fence("tsv", lines)
        if left_out := len(names) - len(shown):
            text += f"\nNo room for {plural(left_out, 'more column')}; project by name."
        table = _Table(text, height)
        fits = len(_section(result, table, lambda: _ANY_HANDLE)) + len("\n\n") <= room
        return table if fits else None

    one = min(len(rows), 1)
    table = draw(len(rows), room)
    if len(rows) > 1:
        table = table or _largest(1, len(rows), lambda n: draw(n, _LONG_CELL))
        if table and table.rows == 1:
            table = None  # Alone after all, it may have the whole room.
    table = table or _largest(_SHORT_CELL, room, lambda n: draw(one, n))
    table = table or _largest(0, room, lambda n: draw(one, _SHORT_CELL, n))
    assert table is not None, "no room is too small for a table without columns"
    return table


def _largest(
    low: int, high: int, draw: Callable[[int], _Table | None]
) -> _Table | None:
    """The table for the largest number in this range that gives one."""
    if table := draw(high):
        return table
    over = bisect_left(range(low, high), True, key=lambda n: draw(n) is None)
    return draw(low + over - 1) if over else None


def _text(value: Any, hidden: bool) -> str:
    if value is None or value == "":
        return ""
    if hidden:
        return WITHHELD
    if isinstance(value, str) and is_binary(value):
        size = len(value.encode(errors="replace"))
        return f"({size} bytes, not UTF-8 text) {value[:40]}{'…' * (len(value) > 40)}"
    if isinstance(value, str):
        return value
    return dumps(value)


def _doubled(text: str) -> str:
    return text.replace("\\", "\\\\")


def escape_cell(text: str) -> str:
    return one_line(_doubled(text))


def _cell(text: str, longest: int) -> str:
    return escape_cell(cut(text, longest))

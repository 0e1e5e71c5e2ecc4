"""How a list goes on, as far as its parameters and its reply give a sign of that."""

from __future__ import annotations

import re
from collections.abc import Mapping

from ..source.loose import Node
from ..source.operations import Operation
from ..source.shapes import SCALARS, Shape, Shapes
from ..words import squash, words
from .envelopes import Found
from .signs import Input, Signs, scalars

_NEXT_CURSOR = re.compile(
    r"next(page)?(cursor|token|marker|continuationtoken)|endcursor"
    r"|(continuation|pagination)(token)?|(after)?cursor|after|bookmark"
)
_NEXT_URL = re.compile(r"(odata)?next(page|records)?(url|uri|link|href)")
_MORE = re.compile(r"has(more|next)\w*|more|moreresults|(is)?truncated")
_LAST = re.compile(r"(is)?last(page)?|done")
_FROM_ZERO = re.compile(
    r"(zero|\b0)[- ](based|index)|start\w* (at|from|with) (0|zero)\b"
)
_INCLUSIVE = re.compile(r"\b(inclusive|or equal)\b")
_COUNTS = re.compile(r"\w*(limit|total|count|size|perpage)\w*")


def pagination(
    shapes: Shapes, operation: Operation, signs: Signs, found: Found
) -> Node | None:
    """A mapping's `pagination`, or None if nothing says how to reach the next page."""
    return _Pager(shapes, operation, signs, found).choose()


class _Pager:
    def __init__(
        self, shapes: Shapes, operation: Operation, signs: Signs, found: Found
    ) -> None:
        self._shapes = shapes
        self._operation = operation
        self._signs = signs
        self._row = shapes.of(found.row)
        reply = operation.reply.schema if operation.reply else {}
        if found.doubtful and not found.path:
            reply = {}  # Its members are those of a row.
        beside = scalars(shapes, shapes.of(reply), (), len(found.path) + 2)
        self._marks = dict(sorted(beside, key=lambda mark: len(mark[0])))

    def choose(self) -> Node | None:
        signs, url = self._signs, self._next_url()
        counter = signs.page or signs.offset
        texts = [counter] if counter and counter.shape.kind == "string" else []
        for input in filter(None, [signs.cursor, *texts]):
            if mark := self._next_cursor(input, url):
                return self._with([(input, {"from_response": mark})], self._stop())
        if signs.link:
            return {"location": "link_header"}
        if counter and not (counter.is_opaque or url and (texts or signs.cursor)):
            stop = self._stop() or (url and {"field": url, "absent": True})
            return self._with([(counter, self._counter(counter))], stop or None)
        if url:
            return {"location": "response_next_url", "response_next_url_field": url}
        cursors = self._row_cursors()
        return self._with(cursors, self._stop()) if cursors else None

    def _with(self, moving: list[tuple[Input, Node]], stop: Node | None) -> Node:
        first, rule = moving[0]
        params = {input.name: each for input, each in moving}
        is_cursor = "from_response" in rule and "x-row" not in rule
        if (size := self._signs.size) and size.path == first.path:
            facts = size.shape.facts
            usual = facts.get("default", facts.get("maximum"))
            # A short page ends a list that has no other sign of its end. That is only
            # safe if nobody can ask for more than the server gives.
            safe = stop or is_cursor or "maximum" in facts
            if safe and type(usual) is int and 0 < usual <= 10_000:
                params[size.name] = {"fixed": usual, "role": "page_size"}
        node: Node = {} if first.path is None else {"location": "body"}
        node |= {"body_merge_path": list(first.path)} if first.path else {}
        node["params"] = params
        if stop:
            node["stop_when"] = stop
        elif not is_cursor:
            node["x-stop-on-repeat"] = True
        return node

    def _mark(self, pattern: re.Pattern[str], *kinds: str) -> str | None:
        for path, shape in self._marks.items():
            if shape.kind in kinds and pattern.fullmatch(squash(path[-1])):
                return ".".join(path)
        return None

    def _stop(self) -> Node | None:
        if more := self._mark(_MORE, "boolean"):
            return {"field": more, "eq": False}
        last = self._mark(_LAST, "boolean")
        return {"field": last, "eq": True} if last else None

    def _next_url(self) -> str | None:
        for path, shape in self._marks.items():
            names = [squash(step) for step in path]
            if shape.kind not in ("string", "", "mixed"):
                continue
            is_next = names[-1] in ("next", "nextpage")
            says = shape.format == "uri" or re.search(
                r"\b(url|uri|link)\b", shape.description.lower()
            )
            beside = {squash(p[-1]) for p in self._marks if p[:-1] == path[:-1]}
            linked = "links" in names or (
                names[-1] == "next" and beside & {"previous", "prev", "href", "self"}
            )
            if (
                _NEXT_URL.fullmatch("".join(names[-2:]))
                or _NEXT_URL.fullmatch(names[-1])
                or (is_next and (says or (linked and "cursors" not in names)))
            ):
                return ".".join(path)
        return None

    def _next_cursor(self, input: Input, url: str | None) -> str | None:
        name = re.escape(input.word)
        patterns = [f"next{name}", _NEXT_CURSOR.pattern, "next(page)?"]
        for path in self._marks:  # As in `next_page.offset`.
            is_below = len(path) > 1 and squash(path[-2]) in ("next", "nextpage")
            if is_below and squash(path[-1]) == input.word:
                return ".".join(path)
        # A reply that only repeats its `offset` has the limit or the total beside it.
        is_echo = self._mark(_COUNTS, *SCALARS) or not self._mark(
            re.compile(name), "string"
        )
        is_token = input is self._signs.offset and not is_echo
        if input is self._signs.cursor or input.is_opaque or is_token:
            patterns.append(name)
        for pattern in patterns:
            mark = self._mark(re.compile(pattern), "string", "integer", "", "mixed")
            if mark and mark != url:
                # A bare `cursor` or `after` may only repeat the request, or never end.
                return mark if "next" in mark.lower() or not url else None
        return None

    def _counter(self, input: Input) -> Node:
        facts, is_page = input.shape.facts, input is self._signs.page
        said = 0 if _FROM_ZERO.search(input.description.lower()) else None
        if re.search(r"(one|\b1)[- ](based|index)", input.description.lower()):
            said = 1
        starts = (facts.get("default"), said, facts.get("minimum"), int(is_page))
        start = next(int(each) for each in starts if each in (0, 1, "0", "1"))
        rule: Node = {"counter": start}
        if not is_page and input.name not in ("offset", "start", "startAt", "skip"):
            rule["x-step"] = "rows"
        if type(facts.get("maximum")) is int and facts["maximum"] < 2**31 - 1:
            rule["max"] = facts["maximum"]
        return rule

    def _row_cursors(self) -> list[tuple[Input, Node]]:
        signs = self._signs
        fields = {".".join(p): s for p, s in scalars(self._shapes, self._row, (), 2)}
        if signs.before and signs.before.shape.format == "date-time":
            time = self._time_field(fields) if self._stop() else None
            return [(signs.before, _from_row(time, "last"))] if time else []
        id = next((n for n in ("id", "user.id", "user_id") if n in fields), None)
        if id is None:
            return []
        before = signs.before
        if before and before.word == "maxid":
            # Such a list starts at its newest row, so `since_id` leads nowhere.
            if _INCLUSIVE.search(before.description.lower()):
                return []
            return [(before, _from_row(id, "last"))]
        if signs.after_id:
            way = "highest" if signs.after_id.word == "sinceid" else "last"
            return [(signs.after_id, _from_row(id, way)), *self._companion(fields)]
        after = signs.cursor if signs.size else None
        if after and (after.word not in ("after", "pageafter") or not _takes_id(after)):
            return []
        before = before if before and _takes_id(before) else None
        ways = [(after, "highest"), (before, "lowest")]
        if _is_number(fields[id]):
            return [(input, _from_row(id, way)) for input, way in ways if input]
        return [(after, _from_row(id, "last"))] if after else []

    def _companion(self, fields: Mapping[str, Shape]) -> list[tuple[Input, Node]]:
        """`start` beside `start_id`, if its description names the field that it takes."""
        assert self._signs.after_id
        name = self._signs.after_id.word.removesuffix("id")
        input = self._signs.named(re.escape(name))
        quoted = re.findall(r"`(\w+)`", input.description) if input else []
        field = next((each for each in quoted if each in fields), None)
        return [(input, _from_row(field, "last"))] if input and field else []

    def _time_field(self, fields: Mapping[str, Shape]) -> str | None:
        """The one time in a row that the path names, as `/pins` names `pinned_at`."""
        stems = tuple(word[:3] for word in words(self._operation.path) if len(word) > 2)
        times = [
            name
            for name, shape in fields.items()
            if shape.format == "date-time"
            and squash(name.rpartition(".")[2]).startswith(stems)
        ]
        return times[0] if len(times) == 1 else None


def _from_row(field: str, way: str) -> Node:
    return {"from_response": field, "x-row": way}


def _takes_id(input: Input) -> bool:
    return "id" in words(input.description) or not (input.is_time or input.is_opaque)


def _is_number(shape: Shape) -> bool:
    pattern = shape.facts.get("pattern", "")
    digits = bool(pattern) and not re.search(r"[A-Za-z.]", pattern.replace(r"\d", ""))
    return shape.kind == "integer" or digits

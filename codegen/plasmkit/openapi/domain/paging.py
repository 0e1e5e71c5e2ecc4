"""How a list goes on, as far as its parameters and its reply give a sign of that."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from ..source.loose import Node
from ..source.operations import Operation
from ..source.shapes import SCALARS, Shape, Shapes
from ..words import squash, words
from .envelopes import Found

_SIZE = re.compile(
    r"(page|max)?(size|limit|len|length|count|results|items|rows)"
    r"|\w*perpage|top|take|first|max|batchsize"
)
_PAGE = re.compile(r"(current)?page(number|num|no|nr|index)?")
_OFFSET = re.compile(r"(page)?offset|skip|skipcount|start(at|index)|firstresult")
_CURSOR = re.compile(
    r"(start|page|next|after|pagination)?cursor|(next)?(page|pagination|next)token"
    r"|continuation(token)?|continue|marker|bookmark|skiptoken|(page)?after|next(page)?"
)
_AFTER_ID = re.compile(r"startingafter|(start|last|after|since|from)id|startafter")
_NEXT_CURSOR = re.compile(
    r"next(page)?(cursor|token|marker|continuationtoken)|endcursor"
    r"|(continuation|pagination)(token)?|(after)?cursor|after|bookmark"
)
_NEXT_URL = re.compile(r"(odata)?next(page)?(url|uri|link|href)")
_MORE = re.compile(r"has(more|next)\w*|more|moreresults|(is)?truncated")
_LAST = re.compile(r"(is)?last(page)?")
_FROM_ZERO = re.compile(
    r"(zero|\b0)[- ](based|index)|start\w* (at|from|with) (0|zero)\b"
)
_OF_TIME = re.compile(r"\b(time|timestamp|date|epoch|unix)\b")


class Input(NamedTuple):
    """A parameter of the query, or a member of the body at `path`."""

    name: str
    shape: Shape
    description: str
    path: tuple[str, ...] | None


class Signs:
    """The inputs of an operation that have a part in paging."""

    def __init__(self, shapes: Shapes, operation: Operation) -> None:
        self.inputs = [
            each
            for each in _inputs(shapes, operation)
            if each.shape.kind in ("string", "integer", "number", "", "mixed")
        ]
        self.size = self.named(_SIZE)
        self.page = self.named(_PAGE)
        self.offset = self.named(_OFFSET) or self._start()
        self.after_id = self.named(_AFTER_ID)
        cursor = self.named(_CURSOR)
        self.cursor = None if cursor and cursor.shape.format else cursor
        self.before = self.named(re.compile("before|maxid")) if self.size else None
        self.link = "link" in operation.reply_headers
        reply = shapes.of(operation.reply.schema if operation.reply else {})
        self.in_reply = any(
            re.fullmatch("hasmore|next(page)?(cursor|token)", squash(name))
            for name in reply.members
        )
        alone = self.cursor and squash(self.cursor.name) == "after" and not self.size
        self.any = bool(self.page or self.offset or self.after_id or self.before) or (
            bool(self.cursor) and not alone
        )

    def named(self, pattern: re.Pattern[str]) -> Input | None:
        return next((i for i in self.inputs if pattern.fullmatch(squash(i.name))), None)

    def _start(self) -> Input | None:
        start = self.named(re.compile("start|from"))
        if start is None or self.size is None or start.shape.kind != "integer":
            return None
        return None if _OF_TIME.search(start.description.lower()) else start


def _inputs(shapes: Shapes, operation: Operation) -> Iterator[Input]:
    for each in operation.parameters:
        if each.location == "query":
            shape = shapes.of(each.schema)
            about = each.description or shape.description
            yield Input(each.name, shape, about, None)
    if operation.body and operation.body.content.format == "json":
        body = shapes.of(operation.body.content.schema)
        for name, shape in shapes.members(body).items():
            yield Input(name, shape, shape.description, ())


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
        beside = _scalars(shapes, shapes.of(reply), (), len(found.path) + 2)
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
        if counter and not (url and (texts or signs.cursor)):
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
            if shape.kind not in ("string", ""):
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
        name = re.escape(squash(input.name))
        is_counter = input is not self._signs.cursor
        patterns = [f"next{name}", _NEXT_CURSOR.pattern, "next(page)?"]
        for pattern in patterns if is_counter else [*patterns, name]:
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
        fields = {".".join(p): s for p, s in _scalars(self._shapes, self._row, (), 2)}
        if signs.before and signs.before.shape.format == "date-time":
            time = self._time_field(fields) if self._stop() else None
            return [(signs.before, _from_row(time, "last"))] if time else []
        id = next((n for n in ("id", "user.id", "user_id") if n in fields), None)
        if id is None:
            return []
        if signs.after_id:
            way = "highest" if squash(signs.after_id.name) == "sinceid" else "last"
            return [(signs.after_id, _from_row(id, way)), *self._companion(fields)]
        after = signs.cursor if signs.size else None
        if after and (
            squash(after.name) not in ("after", "pageafter")
            or _OF_TIME.search(after.description.lower())
        ):
            return []
        ways = [(after, "highest"), (signs.before, "lowest")]
        if _is_number(fields[id]):
            return [(input, _from_row(id, way)) for input, way in ways if input]
        return [(after, _from_row(id, "last"))] if after else []

    def _companion(self, fields: Mapping[str, Shape]) -> list[tuple[Input, Node]]:
        """`start` beside `start_id`, if its description names the field that it takes."""
        assert self._signs.after_id
        name = squash(self._signs.after_id.name).removesuffix("id")
        input = self._signs.named(re.compile(re.escape(name)))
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


def _is_number(shape: Shape) -> bool:
    pattern = shape.facts.get("pattern", "")
    digits = bool(pattern) and not re.search(r"[A-Za-z.]", pattern.replace(r"\d", ""))
    return shape.kind == "integer" or digits


def _scalars(
    shapes: Shapes, shape: Shape, path: tuple[str, ...], depth: int
) -> Iterator[tuple[tuple[str, ...], Shape]]:
    """The members that can be reached without entering an array."""
    for name, member in shapes.members(shape).items():
        if member.is_record and depth > 1:
            yield from _scalars(shapes, member, (*path, name), depth - 1)
        elif member.kind in (*SCALARS, "", "mixed") and not (path and "." in name):
            yield (*path, name), member

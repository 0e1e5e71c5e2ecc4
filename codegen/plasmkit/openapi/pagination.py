"""Finds how a list is paged, from the names and descriptions of its inputs and its reply."""

from __future__ import annotations

import re
from collections.abc import Container, Iterator, Mapping
from functools import cache
from typing import NamedTuple

from .document import Node, compact
from .extensions import DeclaredPaging
from .operations import Operation
from .shapes import SCALARS, Shape, Shapes
from .words import squash, words

_PAGE_SIZE = r"\w*perpage|page(size|limit|len|length)"
_LIMIT = r"limit|top|take|max(size|count|results|items|rows)|size|batchsize"
_OTHER_SIZE = r"(page|max)?(limit|len|length|count|results|items|rows)|first|max"
_PAGE = r"(current)?page(number|num|no|nr|index)?"
_OFFSET = r"(page)?offset|skip|skipcount|start(at|index|position)|firstresult"
_CURSOR = (
    r"(start|page|next|after|pagination)?cursor|(page)?after|next(page)?"
    r"|(next)?(page|paging|pagination|next)(token|key)|continuation(token)?|continue"
    r"|marker|bookmark|skiptoken|iterator|scrollid"
)
_AFTER_ID = r"startingafter|(start|last|after|since|from)id|startafter"
_SAYS_MORE = r"has(more|next(page)?)|(odata)?next(page)?(cursor|token|link|url)?|continuationtoken"
_HOLDER = r"paging|pagination|pageable|pagerequest|options|paginate|searchcriteria"
_NEXT_CURSOR = (
    r"next(page)?(cursor|token|marker|continuationtoken)|endcursor"
    r"|(continuation|pagination)(token)?|(after)?cursor|after|bookmark"
)
_NEXT_URL = r"(odata)?next(page|records)?(url|uri|link|href)"
_CURSOR_HEADER = r"x?(ms)?(next\w*(cursor|token|marker)|continuation(token)?)"
_MORE = r"has(more|next)\w*|more|moreresults|(is)?truncated"
_LAST = r"(is)?last(page)?|done"
_TOTAL = r"total(count|items|elements|results|records|entries|rows|size)?|odatacount"
_PAGE_COUNT = r"(total|num|numberof|nb)pages|pagecount|pages|lastpage"
_MARK = re.compile(rf"{_SAYS_MORE}|{_PAGE_COUNT}|next.*")
"""The members of a reply that tell which inputs page it."""
_FROM_ZERO = (
    r"(zero|\b0)[- ](based|index)|(start|begin)\w* (at|from|with) (page )?(0|zero)\b"
    r"|\b0\.\.|first page is (page )?(0|zero)\b|\b0 (is|for|being) the first"
)
_FROM_ONE = (
    r"(one|\b1)[- ](based|index)|\b1\.\.|\b1 (is|for|being) the first"
    r"|((start|begin)\w* (at|from|with)|first page is|defaults?( to| is|:)) (page )?(1|one)\b"
)


class Input(NamedTuple):
    """A parameter of the query, or a member of the body's object at `path`.

    `name` is what is sent, and `word` is squashed for comparing. A cursor may be a header.
    """

    name: str
    word: str
    shape: Shape
    description: str
    path: tuple[str, ...] | None
    is_header: bool = False

    def says(self, pattern: str) -> bool:
        return bool(re.search(pattern, self.description.lower()))

    @property
    def is_time(self) -> bool:
        of_time = r"\b(time|timestamp|date|datetime|epoch|unix)\b"
        return "date" in self.shape.format or self.says(of_time)

    @property
    def is_opaque(self) -> bool:
        """Whether it is text that only the server can make up."""
        return self.shape.kind == "string" and self.says(r"\b(token|cursor|opaque)\b")


class Paging:
    """The signs of paging in one operation. `any` says that an input picks a page."""

    def __init__(self, shapes: Shapes, operation: Operation) -> None:
        unfit, reply = ("boolean", "array", "object"), operation.reply
        self.inputs = [
            i for i in _inputs(shapes, operation) if i.shape.kind not in unfit
        ]
        self.body = shapes.of(reply.schema) if reply else shapes.unknown
        self._operation = operation
        marks = self.body.scalar_words(_MARK, 3)
        self.says_more = any(_fits(_SAYS_MORE, mark) for mark in marks)
        headers = [name for each in operation.successes for name in each.headers]
        self._cursor_headers = [h for h in headers if _fits(_CURSOR_HEADER, squash(h))]
        counts_pages = any(_fits(_PAGE_COUNT, mark) for mark in marks)
        self.page = self.named(_PAGE, *["pg?"] * counts_pages)
        if self.page and self.page.shape.kind == "string":
            is_name = (
                self.page.says(r"\b(name|title|slug)\b") and not self.page.is_opaque
            )
            self.page = None if is_name else self.page
        # Where there are both, `page_size` goes with `page` and `limit` with `offset`.
        sizes = (_PAGE_SIZE, _LIMIT) if self.page else (_LIMIT, _PAGE_SIZE)
        self.size = self.named(*sizes, _OTHER_SIZE)
        self.offset = self._offset()
        if self.offset and self.offset is self.size:
            self.size = self.named("max")
        self.after_id = self.named(_AFTER_ID)
        self.cursor = self._cursor(marks | {*map(squash, headers)})
        self.before = self.named("before|maxid") if self.size else None
        moving = (self.page, self.offset, self.after_id, self.cursor, self.before)
        told = any(e.says(r"\blink\W{1,3}(response )?header") for e in moving if e)
        self.link = told or "link" in map(str.lower, headers)
        alone = self.cursor and self.cursor.word in ("after", "next") and not self.size
        alone = alone and not self.says_more
        self.any = any(each for each in moving if not (alone and each is self.cursor))
        self.declared = operation.paging
        if self.declared and not self._adopt(self.declared):
            self.declared = None
            shapes.warn(
                f"the paging that {operation.label} declares for another generator is ignored,"
                " since it does not name an input and plain members of the reply"
            )

    def _adopt(self, declared: DeclaredPaging) -> bool:
        """Go by what the owner declares, if the operation has all that it names."""
        kind, onward = declared.kind, declared.next
        inputs = (i for i in self.inputs if (*(i.path or ()), i.name) == declared.input)
        input = next(inputs, None)
        has_next = any(path == onward for path, _ in _scalars(self.body, (), 5))
        if (kind != "url" and not input) or (
            kind in ("cursor", "url") and not has_next
        ):
            return False
        if kind == "page" and input is self.offset:
            kind = "offset"  # Fern has one key for both.
        self.cursor = input if kind == "cursor" else None
        self.page = input if kind == "page" else None
        self.offset = input if kind == "offset" else None
        self.size = None if self.size is input else self.size
        self.any = True
        return True

    def named(self, *patterns: str) -> Input | None:
        """The input that fits the earliest pattern."""
        for pattern in patterns:
            for each in self.inputs:
                if _fits(pattern, each.word):
                    return each
        return None

    def _offset(self) -> Input | None:
        for each in (each for each in self.inputs if _fits(_OFFSET, each.word)):
            is_start = each.word.startswith("start") and each.is_time
            if not (is_start or each.shape.format or each.says(r"time ?zone|\butc\b")):
                return each
        # `first` is a size beside a cursor, and a position beside `max`.
        start = self.named("start|from", *["first"] * bool(self.named("max")))
        if start is None or self.size is None or start.shape.kind != "integer":
            return None
        end = self.named("to|until" if start.word == "from" else "end|stop")
        return None if start.is_time or (end and end.shape.kind == "integer") else start

    def _cursor(self, marks: set[str]) -> Input | None:
        """One with a usual name, or else any `x` for which the reply has a `next_x`."""
        counters = (self.page, self.offset)
        answered = (
            each
            for each in self.inputs
            if f"next{each.word.removeprefix('next')}" in marks
            and each not in counters
            and (self.size or each.word == "token")
            and not each.is_time
            and "sync" not in each.word
        )
        cursor = self.named(_CURSOR) or next(answered, None)
        is_opt_in = cursor and any(
            squash(each.name) == f"use{cursor.word}"
            for each in self._operation.parameters
        )
        if is_opt_in and any(counters):  # Unless asked to, the server gives no cursor.
            return None
        return None if cursor and "date" in cursor.shape.format else cursor

    def of_rows_at(self, path: tuple[str, ...]) -> Node:
        """The `pagination` of a list whose rows are at this path in the body.

        It has `x-incomplete` if there may be more pages and no known way to reach them.
        """
        rows = self.body.at(path)
        self._row = rows.items if rows.kind == "array" else rows
        beside = _scalars(self.body, (), len(path) + 2) if path else ()
        self._marks = dict(sorted(beside, key=lambda mark: len(mark[0])))
        self._near = [p for p in self._marks if _is_near(p[:-1], path)]
        counts = self._counts()
        if node := self._walk():
            return node | (
                counts if node.keys() & {"params", "x-cursor-header"} else {}
            )
        marks = [p for p in self._marks if re.fullmatch(_SAYS_MORE, squash(p[-1]))]
        marks += (p for p in self._flags(_MORE) if p not in marks)
        # With no other sign, a bare `total` may well be a sum of money.
        is_counted = any(squash(each[-1]) != "total" for each in counts.values())
        node = {"x-link-if-present": True}
        if self.any or self.size or marks or is_counted or self._flags(_LAST):
            node |= counts | {"x-incomplete": [*map(list, marks)]}
        return node

    def _walk(self) -> Node | None:
        if self.declared and self.declared.kind in ("cursor", "url"):
            onward = ".".join(self.declared.next or ())
            if self.cursor:
                return self._with(
                    [(self.cursor, {"from_response": onward})], self._stop()
                )
            return {"location": "response_next_url", "response_next_url_field": onward}
        counter, url = self.page or self.offset, self._next_url()
        texts = [counter] if counter and counter.shape.kind == "string" else []
        for input in filter(None, [self.cursor, *texts]):
            if mark := self._next_cursor(input, url):
                return self._with([(input, {"from_response": mark})], self._stop())
        if self.cursor and self._cursor_headers:
            rule = {"param": self.cursor.name, "header": self._cursor_headers[0]}
            return _location(self.cursor) | {"x-cursor-header": rule}
        if self.link:
            return {"location": "link_header"}
        if counter and not (counter.is_opaque or url and (texts or self.cursor)):
            stop = self._stop() or (url and {"field": url, "absent": True})
            return self._with([(counter, self._counter(counter))], stop or None)
        if url:
            return {"location": "response_next_url", "response_next_url_field": url}
        cursors = self._row_cursors()
        return self._with(cursors, self._stop()) if cursors else None

    def _with(self, moving: list[tuple[Input, Node]], stop: Node | None) -> Node:
        first, rule = moving[0]
        params = {input.name: each for input, each in moving}
        node = _location(first) | {"params": params}
        is_cursor = "from_response" in rule and "x-row" not in rule
        if (size := self.size) and _location(size) == _location(first):
            most = size.shape.bounds.get("max")
            usual = most if size.shape.default is None else size.shape.default
            is_sane = type(usual) is int and 0 < usual <= 10_000
            if is_sane and (stop or is_cursor or most):
                params[size.name] = {"fixed": usual, "role": "page_size"}
                node["x-size-guessed"] = True
        said = {str(first.shape.default), str(first.shape.bounds.get("min"))}
        if rule.get("counter") == 1 and not ("1" in said or first.says(_FROM_ONE)):
            node["x-start-guessed"] = True
        if stop:
            node["stop_when"] = stop
        elif not is_cursor:
            node["x-stop-on-repeat"] = True
        return node

    def _counts(self) -> Node:
        found: Node = {}
        for path in self._near:
            is_count = self._marks[path].kind in ("integer", "number")
            for key, pattern in ("x-total", _TOTAL), ("x-page-count", _PAGE_COUNT):
                if is_count and re.fullmatch(pattern, squash(path[-1])):
                    found.setdefault(key, list(path))
        return found

    def _mark(self, pattern: str, *kinds: str) -> str | None:
        for path, shape in self._marks.items():
            if shape.kind in kinds and re.fullmatch(pattern, squash(path[-1])):
                return ".".join(path)
        return None

    def _flags(self, pattern: str) -> list[tuple[str, ...]]:
        flags = (path for path in self._near if self._marks[path].kind == "boolean")
        return [path for path in flags if re.fullmatch(pattern, squash(path[-1]))]

    def _stop(self) -> Node | None:
        for pattern, value in (_MORE, False), (_LAST, True):
            for path in self._flags(pattern):
                return {"field": ".".join(path), "eq": value}
        return None

    def _next_url(self) -> str | None:
        for path, shape in self._marks.items():
            names = [squash(step) for step in path]
            if shape.kind not in ("string", "", "mixed"):
                continue
            beside = {squash(p[-1]) for p in self._marks if p[:-1] == path[:-1]}
            paired = names[-1] == "next" and beside & {
                "previous",
                "prev",
                "href",
                "self",
            }
            linked = ("links" in names or paired) and "cursors" not in names
            says = re.search(
                r"(?i)\b(url|uri|link)\b", f"{shape.format} {shape.description}"
            )
            is_named = any(re.fullmatch(_NEXT_URL, "".join(names[-n:])) for n in (1, 2))
            if is_named or (names[-1] in ("next", "nextpage") and (says or linked)):
                return ".".join(path)
        return None

    def _next_cursor(self, input: Input, url: str | None) -> str | None:
        name = re.escape(input.word)
        patterns = [f"next{name}", _NEXT_CURSOR, "next(page)?"]
        for path in self._marks:  # As in `next_page.offset`.
            is_below = len(path) > 1 and squash(path[-2]) in ("next", "nextpage")
            if is_below and squash(path[-1]) == input.word:
                return ".".join(path)
        # A reply that only repeats its `offset` has the limit or the total beside it.
        is_echo = self._mark(r"\w*(limit|total|count|size|perpage)\w*", *SCALARS)
        is_token = input is self.offset and not is_echo and self._mark(name, "string")
        if input is self.cursor or input.is_opaque or is_token:
            patterns.append(name)
        for pattern in patterns:
            mark = self._mark(pattern, "string", "integer", "", "mixed")
            if mark and mark != url:
                # A bare `cursor` or `after` may only repeat the request, or never end.
                return mark if "next" in mark.lower() or not url else None
        return None

    def _counter(self, input: Input) -> Node:
        bounds, is_page = input.shape.bounds, input is self.page
        said = 0 if input.says(_FROM_ZERO) else None
        said = 1 if input.says(r"(one|\b1)[- ](based|index)") else said
        # Spring Data, known by this member, counts its pages from 0.
        usual = int(is_page and "numberOfElements" not in self.body.members)
        starts = (input.shape.default, said, bounds.get("min"), usual)
        start = next(int(each) for each in starts if each in (0, 1, "0", "1"))
        rule: Node = {"counter": start}
        if not is_page and input.name not in ("offset", "start", "startAt", "skip"):
            rule["x-step"] = "rows"
        return rule  # With no `max`, at which the list would end in silence.

    def _row_cursors(self) -> list[tuple[Input, Node]]:
        fields = {".".join(p): s for p, s in _scalars(self._row, (), 2)}
        if self.before and self.before.shape.format == "date-time":
            time = self._time_field(fields) if self._stop() else None
            return [(self.before, _from_row(time, "last"))] if time else []
        id = next((n for n in ("id", "user.id", "user_id") if n in fields), None)
        if id is None:
            return []
        before = self.before
        if before and before.word == "maxid":
            # Such a list starts at its newest row, so `since_id` leads nowhere.
            is_inclusive = before.says(r"\b(inclusive|or equal)\b")
            return [] if is_inclusive else [(before, _from_row(id, "last"))]
        if self.after_id:
            way = "highest" if self.after_id.word == "sinceid" else "last"
            back = self.named("endingbefore") if way == "last" else None
            backwards = [(back, _from_row(id, "first"))] if back else []
            forwards = [(self.after_id, _from_row(id, way))]
            return forwards + backwards + self._companion(self.after_id, fields)
        after = self.cursor if self.size else None
        if after and (after.word not in ("after", "pageafter") or not _takes_id(after)):
            return []
        before = before if before and _takes_id(before) else None
        ways = [(after, "highest"), (before, "lowest")]
        if _is_number(fields[id]):
            return [(input, _from_row(id, way)) for input, way in ways if input]
        ways = [(after, "last"), (before, "first")] if after else []
        return [(input, _from_row(id, way)) for input, way in ways if input]

    def _companion(self, id: Input, fields: Container[str]) -> list[tuple[Input, Node]]:
        """`start` beside `start_id`, if its description names the field that it takes."""
        input = self.named(re.escape(id.word.removesuffix("id")))
        quoted = re.findall(r"`(\w+)`", input.description) if input else []
        field = next((each for each in quoted if each in fields), None)
        return [(input, _from_row(field, "last"))] if input and field else []

    def _time_field(self, fields: Mapping[str, Shape]) -> str | None:
        """The one time in a row that the path names, as `/pins` names `pinned_at`."""
        stems = tuple(word[:3] for word in words(self._operation.path) if len(word) > 2)
        dated = (name for name, shape in fields.items() if shape.format == "date-time")
        times = [n for n in dated if squash(n.rpartition(".")[2]).startswith(stems)]
        return times[0] if len(times) == 1 else None


def is_blind_guess(operation: Operation, pagination: Node) -> bool:
    """Whether the first page's number is a guess that no declared count would correct."""
    headers = (squash(name) for each in operation.successes for name in each.headers)
    is_counted = pagination.keys() & {"x-total", "x-page-count"} or any(
        re.fullmatch(f"x?(wp|pagination)?({_TOTAL}|{_PAGE_COUNT})", h) for h in headers
    )
    return "x-start-guessed" in pagination and not is_counted


@cache
def _fits(pattern: str, word: str) -> bool:
    return bool(re.fullmatch(pattern, word))


@cache
def _word(name: str) -> str:
    """`pagination[page]` counts as `page`, but `page[number]` needs both its words."""
    parts = words(name)
    for end in 1, 2:
        rest = "".join(parts[end:])
        known = f"{_PAGE}|{_OFFSET}|{_PAGE_SIZE}|limit|start|cursor"
        if re.fullmatch(_HOLDER, "".join(parts[:end])) and re.fullmatch(known, rest):
            return rest
    return "".join(parts)


def _inputs(shapes: Shapes, operation: Operation) -> Iterator[Input]:
    for each in operation.parameters:
        shape = shapes.of(each.schema)
        about = each.description or shape.description
        if each.location == "header":
            word = re.sub("^x(ms)?", "", squash(each.name))
            if _fits(f"{_CURSOR}|token", word):
                yield Input(each.name, word, shape, about, None, is_header=True)
        if each.location != "query":
            continue
        yield Input(each.name, _word(each.name), shape, about, None)
        for name, member in shape.members.items():
            if each.style == "deepObject" and _is_holder(each.name):
                sent = f"{each.name}[{name}]"
                yield Input(sent, _word(sent), member, member.description, None)
            elif each.style == "form" and each.explode:
                yield Input(name, squash(name), member, member.description, None)
    if operation.bodies and operation.bodies[0].format == "json":
        body = shapes.of(operation.bodies[0].schema).members
        for name, shape in body.items():
            yield Input(name, squash(name), shape, shape.description, ())
        for holder in filter(_is_holder, body):
            for name, shape in body[holder].members.items():
                yield Input(name, squash(name), shape, shape.description, (holder,))


def _location(input: Input) -> Node:
    if input.path is None:
        return {"location": "header"} if input.is_header else {}
    return compact({"location": "body", "body_merge_path": [*input.path]})


def _is_near(holder: tuple[str, ...], rows: tuple[str, ...]) -> bool:
    """Whether the members of the object at a path tell of the list, and of nothing else."""
    about = "(?i)pag|meta|cursor|link|^additional|^(list_?|result_?)?info$"
    return holder == rows[: len(holder)] or bool(re.search(about, holder[-1]))


def _is_holder(name: str) -> bool:
    return _fits(f"page|{_HOLDER}", squash(name))


def _scalars(
    shape: Shape, path: tuple[str, ...], depth: int
) -> Iterator[tuple[tuple[str, ...], Shape]]:
    """The members that can be reached without entering an array."""
    for name, member in shape.members.items():
        if member.is_record and depth > 1:
            yield from _scalars(member, (*path, name), depth - 1)
        elif member.may_be_scalar and not (path and "." in name):
            yield (*path, name), member


def _from_row(field: str, way: str) -> Node:
    return {"from_response": field, "x-row": way}


def _takes_id(input: Input) -> bool:
    return "id" in words(input.description) or not (input.is_time or input.is_opaque)


def _is_number(shape: Shape) -> bool:
    pattern = shape.bounds.get("pattern", "")
    digits = bool(pattern) and not re.search(r"[A-Za-z.]", pattern)
    return shape.kind == "integer" or digits

"""Which inputs of an operation have a part in paging, going by their names and prose."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from ..source.operations import Operation
from ..source.shapes import SCALARS, Shape, Shapes
from ..words import squash, words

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
_GOES_ON = r"hasmore|hasnext(page)?|next(page)?(cursor|token)"
_HOLDERS: tuple[str, ...] = (
    "page",
    "paging",
    "pagination",
    "pageable",
    "pagerequest",
    "options",
)
_HOLDERS += ("paginate", "searchcriteria")
_OF_TIME = re.compile(r"\b(time|timestamp|date|datetime|epoch|unix)\b")
_OPAQUE = re.compile(r"\b(token|cursor|opaque)\b")
_BY_LINK = re.compile(r"\blink\W{1,3}(response )?header")


class Input(NamedTuple):
    """A parameter of the query, or a member of the body's object at `path`.

    `name` is what is sent, and `word` is squashed for comparing.
    """

    name: str
    word: str
    shape: Shape
    description: str
    path: tuple[str, ...] | None

    @property
    def is_time(self) -> bool:
        about = self.description.lower()
        return "date" in self.shape.format or bool(_OF_TIME.search(about))

    @property
    def is_opaque(self) -> bool:
        """Whether it is text that only the server can make up."""
        about = self.description.lower()
        return self.shape.kind == "string" and bool(_OPAQUE.search(about))


class Signs:
    """`any` says that the operation takes an input that picks a page."""

    def __init__(self, shapes: Shapes, operation: Operation) -> None:
        self.inputs = [
            each
            for each in _inputs(shapes, operation)
            if each.shape.kind in ("string", "integer", "number", "", "mixed")
        ]
        reply = shapes.of(operation.reply.schema if operation.reply else {})
        marks = {squash(path[-1]) for path, _ in scalars(shapes, reply, (), 3)}
        self.in_reply = any(re.fullmatch(_GOES_ON, squash(n)) for n in reply.members)
        self.says_more = any(re.fullmatch(f"{_GOES_ON}|next(page)?", m) for m in marks)
        self.page = self.named(_PAGE)
        # Where there are both, `page_size` goes with `page` and `limit` with `offset`.
        sizes = (_PAGE_SIZE, _LIMIT) if self.page else (_LIMIT, _PAGE_SIZE)
        self.size = self.named(*sizes, _OTHER_SIZE)
        self.offset = self._offset()
        if self.offset and self.offset is self.size:
            self.size = self.named("max")
        self.after_id = self.named(_AFTER_ID)
        self.cursor = self._cursor(marks)
        self.before = self.named("before|maxid") if self.size else None
        moving = (self.page, self.offset, self.after_id, self.cursor, self.before)
        self.link = "link" in operation.reply_headers or any(
            _BY_LINK.search(each.description.lower()) for each in moving if each
        )
        alone = self.cursor and self.cursor.word in ("after", "next") and not self.size
        alone = alone and not self.says_more
        self.any = any(each for each in moving if not (alone and each is self.cursor))

    def named(self, *patterns: str) -> Input | None:
        """The input that fits the earliest pattern."""
        fitting = (i for p in patterns for i in self.inputs if re.fullmatch(p, i.word))
        return next(fitting, None)

    def _offset(self) -> Input | None:
        for each in self.inputs:
            is_start = each.word.startswith("start") and each.is_time
            if re.fullmatch(_OFFSET, each.word) and not (is_start or each.shape.format):
                return each
        # `first` is a size beside a cursor, and a position beside `max`.
        start = self.named("start|from", *["first"] * bool(self.named("max")))
        if start is None or self.size is None or start.shape.kind != "integer":
            return None
        return None if start.is_time else start

    def _cursor(self, marks: set[str]) -> Input | None:
        """One with a usual name, or else any `x` for which the reply has a `next_x`."""
        counters = (self.page, self.offset)
        answered = (
            each
            for each in self.inputs
            if f"next{each.word.removeprefix('next')}" in marks
            and each not in counters
            and self.size
            and not each.is_time
            and "sync" not in each.word
        )
        cursor = self.named(_CURSOR) or next(answered, None)
        return None if cursor and "date" in cursor.shape.format else cursor


def _word(name: str) -> str:
    """`pagination[page]` counts as `page`, but `page[number]` needs both its words."""
    parts = words(name)
    for end in 1, 2:
        rest = "".join(parts[end:])
        is_known = re.fullmatch(
            "|".join((_PAGE, _OFFSET, _PAGE_SIZE, "limit|start|cursor")), rest
        )
        if "".join(parts[:end]) in _HOLDERS[1:] and is_known:
            return rest
    return "".join(parts)


def _inputs(shapes: Shapes, operation: Operation) -> Iterator[Input]:
    for each in operation.parameters:
        if each.location != "query":
            continue
        shape = shapes.of(each.schema)
        about = each.description or shape.description
        yield Input(each.name, _word(each.name), shape, about, None)
        for name, member in shapes.members(shape).items():
            if each.style == "deepObject" and squash(each.name) in _HOLDERS:
                sent = f"{each.name}[{name}]"
                yield Input(sent, _word(sent), member, member.description, None)
            elif each.style == "form" and each.explode:
                yield Input(name, squash(name), member, member.description, None)
    if operation.body and operation.body.content.format == "json":
        body = shapes.members(shapes.of(operation.body.content.schema))
        for name, shape in body.items():
            yield Input(name, squash(name), shape, shape.description, ())
        for holder in (name for name in body if squash(name) in _HOLDERS):
            for name, shape in shapes.members(body[holder]).items():
                yield Input(name, squash(name), shape, shape.description, (holder,))


def scalars(
    shapes: Shapes, shape: Shape, path: tuple[str, ...], depth: int
) -> Iterator[tuple[tuple[str, ...], Shape]]:
    """The members that can be reached without entering an array."""
    for name, member in shapes.members(shape).items():
        if member.is_record and depth > 1:
            yield from scalars(shapes, member, (*path, name), depth - 1)
        elif member.kind in (*SCALARS, "", "mixed") and not (path and "." in name):
            yield (*path, name), member

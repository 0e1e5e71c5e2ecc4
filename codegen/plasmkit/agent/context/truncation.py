"""The last resort for a request that is too long: cuts long texts, and leaves turns out."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from pydantic_ai.messages import (
    ModelMessage,
    ModelRequest,
    TextPart,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)

from .ledger import KEPT_AT_ENDS, LONG_RESULT, clip, elide, part_size, size, text_of

_GAP = ModelRequest([UserPromptPart("[Some earlier turns are left out.]")])
GAP_SIZE = size([_GAP])


@dataclass
class Section:
    """A stretch of a request. `rest` is what is still sent if it is left out."""

    turn: int
    kind: Literal["summary", "earlier", "pinned", "open", "gap"]
    messages: list[ModelMessage]
    rest: list[ModelMessage] = field(default_factory=list)


def total(sections: Iterable[Section]) -> int:
    return sum(size(section.messages) for section in sections)


def longest_text(room: int) -> int:
    """What a long text of an earlier turn is cut to. It does not follow the excess, so
    that the request's start stays the same, and cached, from turn to turn."""
    return max(room // 4, 3 * KEPT_AT_ENDS)


def cut_earlier_texts(sections: list[Section], room: int) -> list[Section]:
    """Cuts the long messages and calls of earlier turns, longest first, until they fit."""
    excess, limit = total(sections) - room, longest_text(room)
    earlier = (it for it in sections if it.kind == "earlier")
    parts = [p for it in earlier for m in it.messages for p in m.parts]
    cuts = {}
    for part in sorted(parts, key=part_size, reverse=True):
        if excess > 0 and not isinstance(part, ToolReturnPart):
            cuts[id(part)] = _cut(part, limit)
            excess -= part_size(part) - part_size(cuts[id(part)])
    return _with_cuts(sections, cuts)


def leave_out(sections: list[Section], room: int, *kinds: str) -> list[Section]:
    """Leaves out the oldest sections of each kind in turn, until the rest fit."""
    kept, excess = list(sections), total(sections) - room
    for kind in kinds:
        for index, section in enumerate(kept):
            if excess > 0 and section.kind == kind:
                noted = any(it.kind == "gap" for it in kept)
                messages = [*([] if noted else [_GAP]), *section.rest]
                kept[index] = Section(section.turn, "gap", messages)
                excess -= size(section.messages) - size(messages)
    return kept


def force(sections: list[Section], room: int) -> list[Section]:
    """For a provider's own limit, to which pins yield. Only the newest message does not."""
    newest = sections[-1].messages[0].parts[0]

    def capped(sections: list[Section], limit: int) -> list[Section]:
        parts = (p for it in sections for m in it.messages for p in m.parts)
        cuts = {id(p): _cut(p, limit) for p in parts if p is not newest}
        return _with_cuts(sections, cuts)

    limit = max(room // 2, LONG_RESULT)
    while True:
        shorter = leave_out(capped(sections, limit), room, "earlier", "summary")
        if total(shorter) <= room or limit < LONG_RESULT:
            return leave_out(shorter, room, "pinned")
        limit //= 2


def _cut(part: Any, limit: int) -> Any:
    if len(text := text_of(part)) <= limit:
        return part
    if isinstance(part, ToolReturnPart):
        return elide(replace(part, metadata=None), "head-tail", limit)
    if isinstance(part, ToolCallPart):
        # Escaping can double its length.
        return replace(part, args={"shortened": clip(text, limit // 2)})
    if isinstance(part, TextPart | UserPromptPart):
        return replace(part, content=clip(text, limit))
    return part


def _with_cuts(sections: list[Section], cuts: dict[int, Any]) -> list[Section]:
    def changed(messages: list[Any]) -> list[ModelMessage]:
        return [
            replace(m, parts=[cuts.get(id(p), p) for p in m.parts]) for m in messages
        ]

    return [
        replace(it, messages=changed(it.messages), rest=changed(it.rest))
        for it in sections
    ]

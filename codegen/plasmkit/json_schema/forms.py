"""Tells which schemas are alike, so that the resolver lowers only the first of them.

Most schemas of a large API are scalars, references, and lists or unions of those, and
they come in few forms.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable

from .cases import Cases
from .index import NESTING, UNIONS, Index, Pointer
from .members import NOTES

_IDLE = NOTES | {"title", "description"}
_STRUCTURAL = frozenset({"$ref", *NESTING})


class Forms:
    def __init__(self, index: Index, cases: Cases) -> None:
        self._index = index
        self._nodes = index.nodes
        self._cases = cases

    def of(self, pointer: Pointer, depth: int, heir: Pointer | None = None) -> Hashable:
        """All that decides a schema's type, apart from the names of the types within it.

        None if it declares members or conditions, or nests more than `depth` deep.
        `heir` is the schema of whose `allOf` it is a part.
        """
        if depth < 0 or "properties" in (node := self._nodes[pointer]):
            return None
        form: list[Hashable] = []
        for key, value in node.items():
            if key in _IDLE:
                continue
            if key not in _STRUCTURAL:
                # As text, so that 1, 1.0 and true differ.
                form += key, value if type(value) is str else (repr(value),)
            elif (inner := self._within(pointer, key, depth - 1, heir)) is None:
                return None
            else:
                form += key, inner
        return tuple(form)

    def of_all(
        self, pointers: Iterable[Pointer], depth: int, heir: Pointer | None = None
    ) -> Hashable:
        """None if any of them has no form."""
        forms = [self.of(each, depth, heir) for each in pointers]
        return None if None in forms else tuple(forms)

    def _within(
        self, pointer: Pointer, key: str, depth: int, heir: Pointer | None
    ) -> Hashable:
        if key == "$ref":
            target = self._index.targets.get(pointer)
            is_own = target is None or self._cases.is_parent(target, heir or pointer)
            return None if is_own else target
        if key in ("items", "additionalProperties"):
            if isinstance(value := self._nodes[pointer][key], bool):
                return value
            return self.of(pointer + (key,), depth)
        if key not in ("allOf", *UNIONS):
            return None
        heir = heir or pointer if key == "allOf" else None
        return self.of_all(self._index.branches(pointer, key), depth, heir)

"""Putting exploded parameters back together."""

from __future__ import annotations

import re
from collections.abc import Collection
from typing import TYPE_CHECKING, Any

from ..runtime.request.expressions import exploded
from ..values.documents import put

if TYPE_CHECKING:
    from ..ir.expressions import Expression

_BRACKETS = re.compile(r"(?:\[[^\[\]]*\]){1,100}").fullmatch


def implode(
    sent: dict[str, Any], fields: dict[str, Expression], paged: Collection[str]
) -> dict[str, Any]:
    """The members of a query or form, as they were before `fields` exploded them.

    Nothing says whose a loose parameter is, so the first `members` object gets them all.
    """
    if not (styles := exploded(fields)):
        return sent
    members = {k: v for k, v in sent.items() if k in fields or k in paged}
    loose = {k: v for k, v in sent.items() if k not in members}
    for name in (name for name in styles if styles[name] == "brackets"):
        tree = None
        for key in [k for k in loose if k.startswith(name)]:
            if _BRACKETS(steps := key[len(name) :]):
                tree = put(tree, steps[1:-1].split("]["), loose.pop(key))
        if tree is not None:
            members[name] = _with_lists(tree)
    takers = [n for n in styles if styles[n] == "members" and n not in members]
    return members | ({takers[0]: loose} if takers and loose else loose)


def _with_lists(tree: Any) -> Any:
    if not isinstance(tree, dict):
        return tree
    members = {key: _with_lists(value) for key, value in tree.items()}
    is_list = list(members) == [str(index) for index in range(len(members))]
    return list(members.values()) if is_list else members

"""The paging styles, a module each, imported when a list first needs one.

A style is a subclass of `Pager`. It reads its settings from the mapping's `paging`, where
the catalog's `x-` keys arrive as `options`.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..pager import Pager, parameter_kinds

if TYPE_CHECKING:
    from ....ir.mappings import Paging


def style_name(paging: Paging) -> str | None:
    """The module that a list needs, if any. A standalone package carries only those."""
    kinds, options = parameter_kinds(paging) - {"fixed"}, paging.get("options", {})
    if "cursor_header" in options:
        kinds.add("cursor")
    if paging["location"] in ("link_header", "next_url") or (
        options.get("link_if_present") and not kinds
    ):
        return "link"
    if "row" in kinds:
        return "row_cursor"
    return next((name for name in ("cursor", "counter") if name in kinds), None)


def style_of(paging: Paging) -> type[Pager]:
    match style_name(paging):
        case "link":
            from .link import LinkPager

            return LinkPager
        case "row_cursor":
            from .row_cursor import RowCursorPager

            return RowCursorPager
        case "cursor":
            from .cursor import CursorPager

            return CursorPager
        case "counter":
            from .counter import CounterPager, GuessedStartPager

            is_guess = GuessedStartPager.applies(paging)
            return GuessedStartPager if is_guess else CounterPager
    return Pager

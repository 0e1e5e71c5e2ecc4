"""Jinja's filters that MiniJinja lacks or has in another form. Null is empty text."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import cache
from typing import TYPE_CHECKING, Any

from .documents import flat_text

if TYPE_CHECKING:
    from jinja2 import Environment


@cache
def _jinja() -> Environment:
    from jinja2 import Environment, StrictUndefined

    return Environment(undefined=StrictUndefined)


def _printed(value: Any) -> str:
    return "" if value is None else flat_text(value)


def _borrowed(name: str) -> Callable[..., Any]:
    def call(value: Any, *args: Any, **kwargs: Any) -> Any:
        return _jinja().call_filter(name, _printed(value), args, kwargs)

    return call


def _join(values: Iterable[Any] | None, d: Any = "", attribute: Any = None) -> str:
    items = list(values or ())
    for key in () if attribute is None else str(attribute).split("."):
        items = [_member(item, key) for item in items]
    return _printed(d).join(map(_printed, items))


def _member(item: Any, key: str) -> Any:
    try:
        return item[int(key) if isinstance(item, list) else key]
    except (LookupError, TypeError, ValueError):
        raise ValueError(f"`join` found no attribute `{key}`") from None


PROSE_FILTERS: dict[str, Callable[..., Any]] = {
    "join": _join,
    **{n: _borrowed(n) for n in ("center", "truncate", "wordcount", "wordwrap")},
}

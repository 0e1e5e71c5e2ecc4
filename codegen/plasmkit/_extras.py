"""Telling a user which extra a feature needs."""

from __future__ import annotations

from importlib.util import find_spec

from ._errors import PlasmError
from ._home import distribution


class MissingExtra(PlasmError, ImportError):
    """An optional part of plasmkit is not installed."""


def require(extra: str, *modules: str) -> None:
    """Raises unless these top-level modules are installed. It imports none of them."""
    if missing := [name for name in modules if find_spec(name) is None]:
        raise MissingExtra(
            f"this needs the `{extra}` extra, as {missing[0]} is not installed:"
            f" install {distribution()} as `{distribution()}[{extra}]`"
        )

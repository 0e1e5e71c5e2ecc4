"""An agent project as an ASGI application.

`create_app` makes one. `app` is that of the current directory, for `uvicorn plasmkit.host:app`.
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .application import create_app
    from .default_app import app

__all__ = ["app", "create_app"]

if not TYPE_CHECKING:
    from ..distribution import require as _require
    from ..lazy import lazy as _lazy

    _require("agent", "pydantic_ai", "croniter", "starlette")
    __getattr__, __dir__ = _lazy(
        __name__, {"app": ".default_app", "create_app": ".application"}
    )

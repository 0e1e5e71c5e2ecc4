"""Typed Python clients, generated from a catalog.

These are the names that a program using a generated client needs. Each is imported when it
is first used, so that the command line starts quickly.
"""

from typing import TYPE_CHECKING

from .version import VERSION as __version__

if TYPE_CHECKING:
    from .errors import (
        ApiError,
        ArgumentError,
        BadRequest,
        CatalogError,
        Conflict,
        CredentialsError,
        DecodeError,
        FieldError,
        Forbidden,
        NotFound,
        NotModified,
        PlasmError,
        ProgramError,
        RateLimited,
        ServerError,
        SignatureError,
        TransportError,
        Unauthorized,
        Unprocessable,
    )
    from .runtime.arguments import OMIT, Omit
    from .runtime.calls.downloads import AsyncDownload, Download
    from .runtime.calls.streaming import AsyncStream, Event, Stream
    from .runtime.decode.model import problems, raw, reply
    from .runtime.decode.unions import Unknown
    from .runtime.http.messages import Reply
    from .runtime.rows import AsyncRows, Page, Rows
    from .values.attachment import Attachment

__all__ = [
    "OMIT",
    "ApiError",
    "ArgumentError",
    "AsyncDownload",
    "AsyncRows",
    "AsyncStream",
    "Attachment",
    "BadRequest",
    "CatalogError",
    "Conflict",
    "CredentialsError",
    "DecodeError",
    "Download",
    "Event",
    "FieldError",
    "Forbidden",
    "NotFound",
    "NotModified",
    "Omit",
    "Page",
    "PlasmError",
    "ProgramError",
    "RateLimited",
    "Reply",
    "Rows",
    "ServerError",
    "SignatureError",
    "Stream",
    "TransportError",
    "Unauthorized",
    "Unknown",
    "Unprocessable",
    "__version__",
    "problems",
    "raw",
    "reply",
]

if not TYPE_CHECKING:
    from .lazy import lazy as _lazy

    __getattr__, __dir__ = _lazy(
        __name__,
        dict.fromkeys(__all__, ".errors")
        | dict.fromkeys(("AsyncDownload", "Download"), ".runtime.calls.downloads")
        | dict.fromkeys(("AsyncStream", "Event", "Stream"), ".runtime.calls.streaming")
        | {
            "OMIT": ".runtime.arguments",
            "Omit": ".runtime.arguments",
            "Reply": ".runtime.http.messages",
            "Page": ".runtime.rows",
            "Rows": ".runtime.rows",
            "AsyncRows": ".runtime.rows",
            "problems": ".runtime.decode.model",
            "raw": ".runtime.decode.model",
            "reply": ".runtime.decode.model",
            "Unknown": ".runtime.decode.unions",
            "Attachment": ".values.attachment",
        },
    )

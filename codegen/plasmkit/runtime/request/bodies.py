"""The bytes of a request's body, with its content type."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import httpx2

from ...values import attachment
from ...values.attachment import Attachment
from ...values.documents import dumps
from ...values.text import text
from ..net.headers import Headers, header
from ..net.outgoing import FORM, JSON
from .checks import check_blob
from .exploding import Repeated
from .expressions import is_null
from .urls import encode_pairs

if TYPE_CHECKING:
    from ...ir.http import Part


def json_body(value: Any) -> tuple[Headers, bytes]:
    return JSON, dumps(value).encode()


def form_body(value: Any) -> tuple[Headers, bytes]:
    if not isinstance(value, dict | None):
        raise ValueError("a form needs an object")
    for name, member in (value or {}).items():
        if isinstance(member, list | dict) and not isinstance(member, Repeated):
            raise ValueError(f"`{name}`: a form cannot hold a list or an object")
    return FORM, encode_pairs(value or {}).encode()


def raw_body(value: Any) -> tuple[Headers, bytes]:
    if attachment.is_attachment(value):
        value = check_blob(value)
    if isinstance(value, Attachment):
        media_type = (value.media_type or "").strip() or "application/octet-stream"
        return header("Content-Type", media_type), value.data
    if isinstance(value, list | dict):
        return json_body(value)
    content = text(value).encode()
    charset = "" if content.isascii() else "; charset=utf-8"
    return header("Content-Type", f"text/plain{charset}"), content


def multipart_body(parts: Sequence[tuple[Part, Any]]) -> tuple[Headers, bytes]:
    files = [
        (part["name"], _part(part, content))
        for part, value in parts
        for content in (value if _are_files(value) else [value])
        if not is_null(content)
    ]
    if not files:
        raise ValueError("the upload has no part with a value")
    encoded = httpx2.Request("POST", "/", files=files)
    return header("Content-Type", encoded.headers["content-type"]), encoded.read()


def with_content_type(headers: Headers, ours: Headers) -> Headers:
    """The mapping's headers with a body's type, unless they name one themselves.

    A multipart type is of no use without our boundary, so it is given that.
    """
    if (written := headers.get("content-type")) is None:
        return ours | headers
    _, separator, boundary = ours["content-type"][1].partition(b"; boundary=")
    if not separator:
        return headers
    kept = [p for p in written[1].split(b";") if b"boundary=" not in p.lower()]
    value = b";".join(kept) + separator + boundary
    return headers | {"content-type": (written[0], value)}


def _are_files(value: Any) -> bool:
    """Whether a value is several files, which go as parts of one name."""
    is_list = isinstance(value, list) and bool(value)
    return is_list and all(isinstance(element, Attachment) for element in value)


def _part(part: Part, value: Any) -> tuple[str | None, bytes, str | None]:
    file_name, media_type = part["file_name"], part["content_type"]
    if attachment.is_attachment(value):
        value = check_blob(value)
    if isinstance(value, Attachment):
        file_name = file_name or value.file_name or "file"
        media_type = media_type or value.media_type or "application/octet-stream"
        content = value.data
    elif isinstance(value, list | dict):
        media_type, content = media_type or "application/json", dumps(value).encode()
    elif file_name:
        raise ValueError(f"`{part['name']}` is a file, so it needs an Attachment")
    else:
        content = text(value).encode()
    header("Content-Type", media_type or "")  # Refuses a line break.
    return file_name, content, media_type

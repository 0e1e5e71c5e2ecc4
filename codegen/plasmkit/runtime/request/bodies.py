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
        if isinstance(member, list | dict):
            raise ValueError(f"`{name}`: a form cannot hold a list or an object")
    return FORM, encode_pairs(value or {}).encode()


def multipart_body(parts: Sequence[tuple[Part, Any]]) -> tuple[Headers, bytes]:
    files = [(p["name"], _part(p, value)) for p, value in parts if not is_null(value)]
    if not files:
        raise ValueError("the upload has no part with a value")
    encoded = httpx2.Request("POST", "/", files=files)
    return header("Content-Type", encoded.headers["content-type"]), encoded.read()


def _part(part: Part, value: Any) -> tuple[str | None, bytes, str | None]:
    file_name, media_type = part["file_name"], part["content_type"]
    if attachment.is_attachment(value):
        value = attachment.from_json(value)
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

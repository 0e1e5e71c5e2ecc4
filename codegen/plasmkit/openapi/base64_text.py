"""Finds the file contents that a document keeps in base64 without giving them a format.

Such a member stays a string in a client. The mark lets the tools read and write it as text.
A wrong mark would encode what the server wants plain, so only clear evidence counts.
"""

from __future__ import annotations

import re

from ..json_schema.resolver import BASE64_TEXT
from .document import Node
from .operations import Operation
from .schemas import Schemas

_NAME = re.compile(r"(file_?)?contents?(_?(base_?64|b64))?", re.I)
_BASE64 = re.compile(r"base[ _-]?64(?![ _-]?url)|b64", re.I)
_DOUBT = re.compile(
    r"\b(either|may|can|if|when|unless|not|otherwise|optionally|ur[il])\b"
    r"|\bor\b[^,.;]*base.?64|base.?64[^.;]*\bor\b",
    re.I,
)
_OTHER_ENCODING = re.compile(r"utf|text|plain|ascii|hex|zip|charset|url", re.I)


def mark_base64_text(schemas: Schemas, operations: list[Operation]) -> None:
    bodies = [body.schema for each in operations for body in each.bodies]
    replies = [
        content.schema
        for each in operations
        for response in each.successes
        for content in response.contents
    ]
    sent = {id(schema): schema for schema in schemas.within(bodies)}
    for schema in [*sent.values(), *schemas.within(replies)]:
        members = schema.get("properties", {})
        for name in filter(_NAME.fullmatch, members):
            if _is_base64(name, members, id(schema) in sent):
                members[name] = members[name] | {"format": BASE64_TEXT}


def _is_base64(name: str, members: dict[str, Node], is_sent: bool) -> bool:
    member = members[name]
    if member.get("type") != "string" or member.keys() & {"format", "enum", "const"}:
        return False
    if (encoding := members.get("encoding")) is not None:
        # In a request the caller chooses. A reply's other encodings would be documented.
        return not is_sent and not _OTHER_ENCODING.search(repr(encoding))
    about = member.get("description", "")
    return bool(_BASE64.search(f"{name} {about}")) and not _DOUBT.search(about)

"""Keeping secrets out of errors and logs, even when a server echoes them."""

from __future__ import annotations

import json
import logging
import re
from collections import deque
from functools import cache
from urllib.parse import quote

from ...values.text import form_encode

MASK = "[redacted]"

_SHORTEST = 6
"""Masking anything shorter would mangle ordinary words."""


class Secrets:
    """The secrets that a client has used lately."""

    def __init__(self) -> None:
        self._known: deque[str] = deque(maxlen=64)

    def add(self, secret: str) -> None:
        if secret not in self._known:
            self._known.append(secret)

    def scrub(self, text: str) -> str:
        """The text without any secret, in plain, URL or JSON spelling."""
        spellings = {
            spelling
            for secret in list(self._known)
            # The last word stands alone after a prefix such as `Bot `.
            for part in (secret, secret.rpartition(" ")[2])
            if len(part) >= _SHORTEST
            for escaped in [json.dumps(part)[1:-1]]
            for spelling in (
                part,
                quote(part),
                quote(part, safe=""),
                form_encode(part),
                escaped,
                escaped.replace("/", r"\/"),
            )
        }
        for spelling in sorted(spellings, key=len, reverse=True):
            text = text.replace(spelling, MASK)
        return text


@cache
def hide_in_http_logs(parameter: str) -> None:
    """Mask a query parameter where the HTTP library logs whole URLs."""
    pattern = re.compile(rf"(?<=[?&]{re.escape(form_encode(parameter))}=)[^&\s'\"]+")

    def mask(record: logging.LogRecord) -> bool:
        message, found = pattern.subn(MASK, record.getMessage())
        if found:
            record.msg, record.args = message, ()
        return True

    for name in ("httpx2", "httpcore2.http11", "httpcore2.http2"):
        logging.getLogger(name).addFilter(mask)

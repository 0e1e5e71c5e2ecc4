"""Masks secrets in errors and logs, even when a server echoes them."""

from __future__ import annotations

import binascii
import json
import re
from contextlib import suppress
from itertools import count
from typing import Any, Protocol
from urllib.parse import quote

from ...values.text import form_encode

MASK = "[redacted]"

SHORTEST = 6
"""Masking anything shorter wherever it occurs would mangle ordinary words."""

_MIN_PREFIX = 3
"""The least of a secret's start that is recognised before the `...` of an excerpt."""

_RECENT = 32
"""At least this many of the tokens that come and go are remembered."""


class Finder(Protocol):
    """Finds further secrets, as by a pattern, and puts `replacement` in their place."""

    replacement: str

    def hide(self, text: str) -> str: ...


class Secrets:
    """The secrets that a client holds, and those that it has used lately."""

    def __init__(self) -> None:
        # Threads share these, so each is changed, or copied, in a single step.
        self._held: dict[str, None] = {}
        self._recent: dict[str, int] = {}
        self._clock = count()
        self._spellings: dict[str, set[str]] = {}
        self._parameters: dict[str, re.Pattern[str]] = {}
        self.finders: tuple[Finder, ...] = ()

    def add(self, secret: str) -> None:
        """Mask a secret for good."""
        self._held[secret] = None

    def add_parameter(self, name: str) -> None:
        """Mask the value of a query parameter, however short."""
        pattern = rf"(?<=[?&]{re.escape(form_encode(name))}=)[^&\s'\"\\<>]+"
        self._parameters = self._parameters | {name: re.compile(pattern)}

    def used(self, token: str) -> None:
        """Mask a token until many newer ones have been used."""
        self._recent[token] = next(self._clock)
        if len(self._recent) > 2 * _RECENT:
            recent = self._recent.copy()
            for old in sorted(recent, key=recent.__getitem__)[:-_RECENT]:
                self._recent.pop(old, None)
            self._spellings = {}

    def scrub(self, text: str, *also: str) -> str:
        """The text without any secret, nor `also`, in any usual spelling."""
        secrets = self._all(*also)
        found = [
            form
            for each in secrets
            for form in self._spellings_of(each)
            if form in text
        ]
        for form in sorted(found, key=len, reverse=True):
            text = text.replace(form, MASK)
        for secret in secrets:
            if 0 < len(secret) < SHORTEST and secret in text:
                text = _scrub_short(text, secret)
        for parameter in self._parameters.values():
            text = parameter.sub(MASK, text)
        for finder in self.finders:
            text = finder.hide(text)
        return text

    def scrub_message(self, text: str) -> str:
        """As `scrub`, and less the start of a secret that an excerpt has cut short."""
        *cut, rest = self.scrub(text).split("...")
        if not cut:
            return rest
        forms = [form for secret in self._all() for form in self._spellings_of(secret)]
        return "...".join([*(_scrub_end(piece, forms) for piece in cut), rest])

    def scrub_value(self, value: Any) -> Any:
        """JSON data without any secret: the same object, if it holds none."""
        try:
            shown = repr(value)
            # With a backslash, a secret may have been escaped once too often to be found.
            if "\\" not in shown and self.scrub(shown) == shown:
                return value
            return self._scrub_parts(value)
        except (RecursionError, ValueError):  # Too deep, or too long a number, to show.
            return MASK

    def _scrub_parts(self, value: Any) -> Any:
        if isinstance(value, dict):
            scrub = self._scrub_parts
            return {scrub(name): scrub(member) for name, member in value.items()}
        if isinstance(value, list):
            return [self._scrub_parts(element) for element in value]
        text = str(value)
        return value if (clean := self.scrub(text)) == text else clean

    def _all(self, *also: str) -> set[str]:
        return {*also, *self._held.copy(), *self._recent.copy()}

    def _spellings_of(self, secret: str) -> set[str]:
        if (forms := self._spellings.get(secret)) is None:
            forms = self._spellings[secret] = spellings(secret)
        return forms


def _scrub_short(text: str, secret: str) -> str:
    """Mask a short secret where it cannot be an ordinary word or number.

    That is after `Bearer`, or as a whole word if it mixes letters and digits.
    """
    mixed = any(map(str.isalpha, secret)) and any(map(str.isdigit, secret))
    before = r"(?<![\w-])" if mixed and len(secret) > 2 else r"(?<=[Bb]earer )"
    return re.sub(rf"{before}{re.escape(secret)}(?![\w-])", MASK, text)


def _scrub_end(text: str, forms: list[str]) -> str:
    """Mask the end of a text, if it is the start of one of these."""
    start = len(text)
    for form in forms:
        head = form[:_MIN_PREFIX]
        at = text.find(head, max(len(text) - len(form), 0))
        while at >= 0 and not form.startswith(text[at:]):
            at = text.find(head, at + 1)
        start = start if at < 0 else min(start, at)
    return text if start == len(text) else text[:start] + MASK


def basic_form(secret: str) -> str:
    """`user:password` as HTTP Basic sends it."""
    return binascii.b2a_base64(secret.encode(), newline=False).decode()


def spellings(secret: str) -> set[str]:
    """A secret as it is, and as URLs, JSON, HTML and `repr` write it, up to twice over."""
    # The last word stands alone after a prefix such as `Bot ` or `Token token=`.
    last = re.split(r"[\s:]|=(?=[^=])", secret)[-1].strip('"')
    parts = [secret, last]
    user, colon, password = secret.partition(":")
    if colon:
        # Some APIs take their key as the user, beside a blank password or an `X`.
        parts.append(password if len(password) > 1 else user)
        with suppress(UnicodeError):
            encoded = basic_form(secret)
            parts += [encoded, encoded.rstrip("=")]
    forms = {part for part in parts if len(part) >= SHORTEST}
    for _ in range(2):
        forms |= {escaped for form in forms for escaped in _escapes(form)}
    return forms


def _escapes(text: str) -> list[str]:
    if text.isascii() and text.replace("-", "").replace("_", "").isalnum():
        return []
    import html

    data = text.encode(errors="replace")
    in_json, in_url = json.dumps(text)[1:-1], quote(data, safe="")
    return [
        in_url,
        re.sub("%..", lambda escape: escape[0].lower(), in_url),
        quote(data),
        form_encode(data.decode()),
        in_json,
        in_json.replace("/", r"\/"),
        html.escape(text),
        repr(data)[2:-1],
        repr(b'"' + data)[3:-1],  # Beside a double quote, a single one is escaped.
        data.decode("latin-1"),
    ]

"""Finds the secrets among settings, URLs and command lines, so that they can be masked."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from urllib.parse import parse_qsl, unquote, urlsplit

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_SECRET = re.compile(
    r"\w*(?:token|key|secret|passw(?:or)?d|passphrase)"
    r"|auth|authorization|cookie|credentials?|pass|pat|sig|signature"
)
_ABOUT_ONE = re.compile(
    r"dir|endpoint|file|header|id|method|mode|name|path|type|ur[il]"
)
_ORDINARY = re.compile(r"[a-z]{,15}|[A-Z0-9]{,10}|[.~]?/[\w./-]*\.\w+")
"""A word, a short code such as a project's key, or the path of a key's file."""


def is_ordinary(value: str) -> bool:
    """Whether hiding this value wherever it occurs would garble text that is no secret."""
    return _ORDINARY.fullmatch(value.strip()) is not None


def in_settings(settings: Iterable[tuple[str, str]]) -> Iterator[str]:
    """Among variables, headers or parameters: those named as credentials, and those in URLs."""
    for name, value in settings:
        if names_a_secret(name) and not is_ordinary(value):
            yield value.strip()
        elif "://" in value:
            yield from in_url(value)


def in_url(url: str) -> Iterator[str]:
    with suppress(ValueError):
        parts = urlsplit(url.strip())
        if not is_ordinary(login := parts.password or parts.username or ""):
            yield unquote(login)
        yield from in_settings(parse_qsl(parts.query))


def in_arguments(arguments: Sequence[str]) -> Iterator[str]:
    """On a command line: `--token VALUE`, `--token=VALUE`, `TOKEN=VALUE` or `Token: VALUE`."""
    for before, argument in pairwise(["", *arguments]):
        flag = before if before.startswith("-") and argument[:1] != "-" else ""
        yield from in_settings([(flag, argument)])
        if setting := re.fullmatch(r"([\w-]+)(?:=|:(?!//))(.*)", argument):
            yield from in_settings([(setting[1], setting[2])])


def names_a_secret(name: str) -> bool:
    """`API_KEY_PROD` does, and `TOKEN_URL` does not."""
    words = [word.lower() for word in _WORD.findall(name)]
    return any(map(_SECRET.fullmatch, words)) and not _ABOUT_ONE.fullmatch(words[-1])

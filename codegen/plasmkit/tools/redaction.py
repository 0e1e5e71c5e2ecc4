"""Masks secrets in text for a model, and keeps that text inside its line or fence."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any, cast
from urllib.parse import unquote_plus

from ..runtime import secret_detection
from ..runtime.connection import Connection
from ..runtime.http.credentials import schemes_of
from ..runtime.http.redaction import MASK, Secrets, spellings
from ..runtime.secret_references import CUT_REFERENCE, REFERENCE, mark_as_number
from ..terminal import visible
from ..values.attachment import decode_base64, encode_base64
from ..values.documents import dumps, loads, map_texts

if TYPE_CHECKING:
    from ..ir.catalog import Catalog
    from ..runtime.secret_search import SecretFinder


class KnownSecrets:
    """A set that only grows, and a redactor's `finders`. Threads may share it.

    A finder with a vault leaves references, which `reveal` turns back into their secrets.
    """

    def __init__(self) -> None:
        self._values: set[str] = set()
        self._secrets = Secrets()
        self.finders: tuple[SecretFinder, ...] = ()
        self._literals: tuple[int, tuple[SecretFinder, ...]] = 0, ()

    def __iter__(self) -> Iterator[str]:
        return iter(self._values.copy())

    def update(self, secrets: Iterable[object]) -> None:
        """Leaves out what is not text, and plain words such as `none`."""
        if isinstance(secrets, KnownSecrets):
            self.add_finders(secrets.finders)
        for secret in secrets:
            if isinstance(secret, str) and not secret_detection.is_ordinary(secret):
                self._secrets.add(secret.strip())
                self._values.add(secret.strip())

    def add_finders(self, finders: Iterable[SecretFinder]) -> None:
        # What must go for good goes first, or a reference would carry it past them.
        every = dict.fromkeys((*self.finders, *finders))
        self.finders = tuple(sorted(every, key=lambda each: each.vault is not None))
        self._secrets.finders = self.finders

    @property
    def reversible(self) -> list[SecretFinder]:
        return [each for each in self.finders if each.vault is not None]

    def all_finders(self) -> tuple[SecretFinder, ...]:
        """One for the set's own secrets, then the others. A stream needs them so."""
        from ..runtime.secret_search import SecretFinder

        if len(values := self._values.copy()) != self._literals[0]:
            forms = {form for secret in values for form in spellings(secret)}
            self._literals = len(values), (SecretFinder(forms, (), MASK),)
        return *self._literals[1], *self.finders

    def hide(self, text: str) -> str:
        return self._secrets.scrub(text) if self._values or self.finders else text

    def hide_in_error(self, text: str) -> str:
        """Also the start of a secret that the error's excerpt has cut short."""
        return _without_cut_secrets(self._secrets.scrub_message(text), self.finders)

    def hide_in(self, data: Any, numbers: bool = False) -> Any:
        """JSON data, with each text hidden. With `numbers`, so is a whole number."""
        if not (self._values or self.finders):
            return data
        if isinstance(data, dict):
            return {
                map_texts(k, self.hide): self.hide_in(v, numbers)
                for k, v in data.items()
            }
        if isinstance(data, list):
            return [self.hide_in(each, numbers) for each in data]
        if type(data) is int and numbers and data.bit_length() < 1000:
            text = self.hide(str(data))
            return data if text == str(data) else mark_as_number(text)
        return self.hide(data) if isinstance(data, str) else data

    def hide_for_good(self, text: str) -> str:
        """For text that is only shown, and so needs no references."""
        text = self.hide(text)
        for pattern in (REFERENCE, CUT_REFERENCE) if self.reversible else ():
            text = pattern.sub(lambda _: self._lost_mark(), text)
        return text

    def escape_secrets(self, text: str, escape: Callable[[str], str]) -> str:
        """For text that was escaped after it was masked: its references then stand for
        the escaped secrets."""

        def respell(reference: re.Match[str]) -> str:
            secret = self.reveal(reference[0])
            if (escaped := escape(secret)) == secret or self.has_lost(reference[0]):
                return reference[0]
            vaults = (each.vault for each in self.finders if each.vault)
            owner = next(each for each in vaults if each.secret(reference[1]))
            return owner.reference(escaped)

        return REFERENCE.sub(respell, text)

    def seal(self, data: Any) -> Any:
        """JSON data with only what `reveal_in` can give back taken out."""
        only = KnownSecrets()
        only.add_finders(self.reversible)
        return only.hide_in(data, numbers=True)

    def reveal(self, text: str) -> str:
        """Puts each secret back. One that this process does not know becomes a mark."""
        while REFERENCE.search(text):  # A pattern may have matched around a reference.
            text = REFERENCE.sub(lambda m: self._secret(m) or self._lost_mark(), text)
        return text

    def reveal_in(self, data: Any) -> Any:
        """JSON data with each text revealed, or as it is if no finder has a vault."""
        return self._revealed(data) if self.reversible else data

    def _revealed(self, data: Any) -> Any:
        if isinstance(data, dict):
            return {
                map_texts(k, self.reveal): self._revealed(v) for k, v in data.items()
            }
        if isinstance(data, list):
            return [self._revealed(each) for each in data]
        if not isinstance(data, str):
            return data
        text = self.reveal(data)
        is_number = ":number]" in data and _NUMBER.fullmatch(text)
        return loads(text) if is_number else text

    def has_lost(self, text: str) -> bool:
        """Whether it refers to a secret that this process does not know."""
        found = map(self._secret, REFERENCE.finditer(text))
        return any(each is None or self.has_lost(each) for each in found)

    def _secret(self, reference: re.Match[str]) -> str | None:
        found = (each.vault.secret(reference[1]) for each in self.finders if each.vault)
        return next(filter(None, found), None)

    def _lost_mark(self) -> str:
        return next((each.replacement for each in self.reversible), MASK)


_MIN_PREFIX = 6
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?")


def _without_cut_secrets(text: str, finders: Iterable[SecretFinder]) -> str:
    """Hides what may be the start of a redactor's secret, where an excerpt ends."""
    *pieces, rest = text.split("...")
    for finder in finders:
        for index, piece in enumerate(pieces):
            start = finder.undecided(piece, piece.rfind("\n") + 1)
            if len(piece) - start >= _MIN_PREFIX:
                pieces[index] = piece[:start] + finder.replacement
    return "...".join([*pieces, rest])


def catalog_secrets(catalog: Catalog, options: Mapping[str, Any]) -> Iterator[object]:
    """Those in the environment or in a client's options. No token function is called."""
    variables: list[str | None] = []
    for auth in schemes_of(catalog).values():
        variables += auth.get("env", ())
        if auth["scheme"] == "client_credentials":
            variables.append(auth["client_secret_env"])
    yield from (os.environ.get(name) for name in variables if name)
    yield from map(options.get, ("token", "client_secret", "refresh_token"))
    if isinstance(credentials := options.get("credentials"), Mapping):
        yield from credentials.values()
    for url in options.get("base_url"), os.environ.get(catalog["base_url_env"]):
        yield from secret_detection.in_url(str(url or ""))
    for settings in options.get("headers"), options.get("query"):
        if isinstance(settings, Mapping):
            yield from secret_detection.in_settings(
                (str(k), str(v)) for k, v in settings.items()
            )


MAX_CHARACTERS = 11_700
"""The length of the whole text of a dry run or a result."""

_MAX_DEPTH = 200
_BASE64 = re.compile(r"[\w+/\r\n-]{8,}+[=\s]*+", re.ASCII)


def one_line(text: str) -> str:
    """Escapes control and invisible characters, and runs of three or more backticks."""
    text = visible(text, escape=_unicode_escape)
    return re.sub("`{3,}", lambda run: r"\`" * len(run[0]), text)


def _unicode_escape(character: str) -> str:
    """A program's strings have no `\\x` escape, and a model copies what it is shown."""
    return ascii(character)[1:-1].replace(r"\x", r"\u00")


def cut(text: str, most: int) -> str:
    """The text, or if it is well over `most` characters, its start and its length."""
    mark = f"… ({len(text)} chars)"
    return text if len(text) <= most + len(mark) else text[:most] + mark


def bounded_line(text: str, most: int) -> str:
    """As `one_line`, in about `most` characters however many need escapes."""
    keep = most
    while len(line := one_line(cut(text, keep))) > most + 24 and keep:
        keep //= 2
    return line


def fence(language: str, lines: Iterable[str]) -> str:
    return "\n".join([f"```{language}", *lines, "```"])


def _in_base64(change: Callable[[str], str], text: str) -> str:
    """Applies `change` to what a text encodes, if it is base64."""
    if not _BASE64.fullmatch(text):
        return text
    try:
        plain = decode_base64(text).decode(errors="surrogateescape")
    except ValueError:
        return text
    if (new := change(plain)) == plain:
        return text
    return encode_base64(new.encode(errors="surrogateescape"))


class Mask:
    """Hides the secrets of a run's connections."""

    def __init__(self, connections: Iterable[Connection]) -> None:
        self._secrets = [each.session.options.secrets for each in connections]
        # A toolbox gives its connections the finders of its `KnownSecrets`.
        self._known = KnownSecrets()
        for each in self._secrets:
            self._known.add_finders(cast("tuple[SecretFinder, ...]", each.finders))
        self._finders = self._known.finders

    def text(self, text: str) -> str:
        for secrets in self._secrets:
            text = secrets.scrub(text)
        return text

    def excerpt(self, text: str) -> str:
        """As `text`, for a line that may quote only the start of a program's secret."""
        return _without_cut_secrets(self.text(text), self._known.reversible)

    def request(self, text: str) -> str:
        """As `text`, for a URL or a form, whose escapes would hide a secret from a pattern."""
        text = self.text(text)
        if self._finders and (plain := unquote_plus(text)) != text:
            return masked if (masked := self.text(plain)) != plain else text
        return text

    def value(self, value: Any) -> Any:
        """JSON data, less any secret and whatever is nested too deeply to be stored."""
        try:
            text = dumps(value, ensure_ascii=True)
        except RecursionError:
            return self._walk(value, 0)
        shallow = text.count("[") + text.count("{") < _MAX_DEPTH
        # A backslash may be one of a secret that is escaped over again, and a pattern
        # may match only at the start or end of a value.
        plain = shallow and "\\" not in text and not self._finders
        if plain and self.text(text) == text:
            return value
        return self._walk(value, 0)

    def stored(self, value: Any) -> Any:
        """As `value`, for a reply's own data, in which a secret may be inside base64."""
        return map_texts(self.value(value), partial(_in_base64, self.text))

    def revealed(self, value: Any) -> Any:
        """What was `stored`, with the secrets that its references stand for."""
        if not self._known.reversible:
            return value
        in_base64 = partial(_in_base64, self._known.reveal)
        return map_texts(self._known.reveal_in(value), in_base64)

    def was_masked(self, value: Any) -> bool:
        """Whether some data holds the mark that stands for a secret, also inside base64."""
        marks, texts = {MASK, *(each.replacement for each in self._finders)}, []

        def note(text: str) -> str:
            texts.append(text)
            if _BASE64.fullmatch(text):
                with suppress(ValueError):
                    texts.append(decode_base64(text).decode(errors="replace"))
            return text

        map_texts(value, note)
        return any(mark in text for text in texts for mark in marks)

    def _walk(self, value: Any, depth: int) -> Any:
        if depth > _MAX_DEPTH:
            return "(nested too deeply)"
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, dict):
            return {self.text(k): self._walk(v, depth + 1) for k, v in value.items()}
        if isinstance(value, list):
            return [self._walk(element, depth + 1) for element in value]
        text = self.text(str(value))
        return value if text == str(value) else mark_as_number(text)

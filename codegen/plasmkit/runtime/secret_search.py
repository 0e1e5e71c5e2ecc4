"""Finds and replaces secrets by literal or pattern, in whole text and in a stream."""

from __future__ import annotations

from collections.abc import Iterable

import regex

from .secret_references import SecretVault

MAX_HELD = 2**16
_LOOKBEHIND = 256
_MATCH_SECONDS, _MAX_UNTIMED = 10, 4096
_SHORT, _MAX_REMEMBERED = 64, 10_000


class SecretFinder:
    """Finds literal secrets and patterns in text, and replaces them.

    A match is left alone if it lies inside a replacement, or inside a match of `spared`.
    `linear` are patterns that cannot backtrack without end, so they need no time limit.
    With a `vault`, a secret in whole text becomes a reference. One in a stream does not.
    """

    def __init__(
        self,
        literals: Iterable[str],
        patterns: Iterable[str],
        replacement: str,
        spared: str | None = None,
        linear: Iterable[str] = (),
        vault: SecretVault | None = None,
    ) -> None:
        self.replacement, self.vault = replacement, vault
        self._clean: set[str] = set()
        self._spared = regex.compile(spared) if spared else None
        exact = [regex.escape(each) for each in literals]
        untimed = [*exact, *linear]
        sources = [*untimed, *patterns]
        # Two occurrences of one literal may overlap, and both must go.
        self._whole = [
            (regex.compile(each), each in exact, each in untimed) for each in sources
        ]
        # Nothing follows the end, so these can only match in part: where the pattern has
        # reached the end of the text, and more text could change what it finds.
        self._unfinished = [regex.compile(rf"(?>{each})\Z(?s:.)") for each in sources]

    def spans(self, text: str, first: int = 0) -> list[tuple[int, int]]:
        """In order, and merged where they overlap."""
        is_short = len(text) < _MAX_UNTIMED
        found = sorted(
            match.span()
            for pattern, overlapped, is_linear in self._whole
            # In a short text, reading the clock for the time limit is most of the cost.
            if not (is_linear and is_short) or pattern.search(text, first)
            for match in pattern.finditer(
                text, first, overlapped=overlapped, timeout=_MATCH_SECONDS
            )
            if match[0] and not self._is_spared(text, *match.span())
        )
        merged: list[tuple[int, int]] = []
        for start, end in found:
            if merged and start < merged[-1][1]:
                merged[-1] = merged[-1][0], max(end, merged[-1][1])
            else:
                merged.append((start, end))
        return merged

    def _is_spared(self, text: str, start: int, end: int) -> bool:
        size = len(self.replacement)
        if text.find(self.replacement, max(end - size, 0), start + size) >= 0:
            return True
        around = max(start - _LOOKBEHIND, 0), end + _LOOKBEHIND
        near = self._spared.finditer(text, *around) if self._spared else ()
        return any(each.start() <= start and end <= each.end() for each in near)

    def undecided(self, text: str, first: int) -> int:
        """From where, at `first` or later, more text could make a secret or lengthen one."""
        matches = (
            pattern.search(text, first, partial=True, timeout=_MATCH_SECONDS)
            for pattern in self._unfinished
        )
        return min((match.start() for match in matches if match), default=len(text))

    def hide(
        self, text: str, start: int = 0, spans: list[tuple[int, int]] | None = None
    ) -> str:
        """`text` from `start` on."""
        vault = self.vault if spans is None else None
        if spans is None:
            if text in self._clean:
                return text[start:]
            spans = self.spans(text)
            # Rows repeat their keys and many of their values.
            if not spans and len(text) < _SHORT and len(self._clean) < _MAX_REMEMBERED:
                self._clean.add(text)
        pieces = []
        for first, end in spans:
            if end > start and first < len(text):
                mark = vault.reference(text[first:end]) if vault else self.replacement
                pieces += [text[start:first], mark]
                start = end
        return "".join([*pieces, text[start:]])


class RedactingStream:
    """Text that comes in pieces. It holds back only what may be the start of a secret."""

    def __init__(self, secrets: SecretFinder) -> None:
        self._secrets = secrets
        self.held = ""
        self._sent = ""
        """The end of what was let go, since a secret may have started there."""
        self._open = 0
        """Where in `_sent` such a secret would start. Earlier text is only looked back at."""
        self._in_secret = False
        """Whether the last thing let go was a replacement."""

    def exposed(self) -> int:
        """How many of the held characters a flush would show."""
        text, first = self._sent + self.held, len(self._sent)
        spans = self._secrets.spans(text, self._open)
        return len(self.held) - sum(max(0, b - max(a, first)) for a, b in spans)

    def add(self, piece: str) -> str:
        """What may be sent now."""
        text = self._sent + self.held + piece
        spans = self._secrets.spans(text, self._open)
        first = self._secrets.undecided(text, self._open)
        self._open = min([first, *(a for a, b in spans if a < first < b)])
        cut = max(self._open, len(self._sent))
        if len(text) - cut > MAX_HELD:
            spans = [*(span for span in spans if span[0] < cut), (cut, len(text))]
            self._open = cut = len(text)
        return self._release(text, cut, spans)

    def flush(self) -> str:
        """All that is held. Should the rest of a secret follow, that is still hidden."""
        text = self._sent + self.held
        return self._release(text, len(text), self._secrets.spans(text, self._open))

    def _release(self, text: str, cut: int, spans: list[tuple[int, int]]) -> str:
        first = len(self._sent)
        shown = self._secrets.hide(text[:cut], first, spans)
        if self._in_secret and any(a < first < b for a, b in spans):
            shown = shown.removeprefix(self._secrets.replacement)
        if cut > first:
            self._in_secret = any(a < cut <= b for a, b in spans)
        kept = max(0, self._open - _LOOKBEHIND)
        self._sent, self.held = text[kept:cut], text[cut:]
        self._open -= kept
        return shown

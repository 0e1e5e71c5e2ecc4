"""A program's text, and places in it."""

from __future__ import annotations

from bisect import bisect_right
from itertools import accumulate

from ..faults import Span, fault
from ..limits import MAX_PROGRAM_LENGTH


class Source:
    """`text` is the program without a byte order mark, and with LF for each CRLF."""

    __slots__ = ("text", "_line_starts")

    def __init__(self, text: str) -> None:
        if len(text) > MAX_PROGRAM_LENGTH:
            raise fault(
                "program_shape",
                Span(0, 0, 1, 1),
                f"The program is longer than {MAX_PROGRAM_LENGTH:,} characters.",
            )
        self.text = text.removeprefix("\ufeff").replace("\r\n", "\n")
        lengths = (len(line) + 1 for line in self.text.split("\n"))
        self._line_starts = list(accumulate(lengths, initial=0))
        try:
            self.text.encode()
        except UnicodeEncodeError as error:
            span = self.span(error.start, error.end)
            raise fault("syntax", span, "This is not valid Unicode text.") from None

    def span(self, start: int, end: int) -> Span:
        line = bisect_right(self._line_starts, start)
        return Span(start, end, line, start - self._line_starts[line - 1] + 1)

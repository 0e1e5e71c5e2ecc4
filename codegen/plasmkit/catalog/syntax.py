"""Checks of text that is written in another language: URLs and regular expressions."""

from __future__ import annotations

from urllib.parse import urlsplit

from ..values.patterns import searcher
from .documents import Place
from .report import Report


def check_url(url: str, at: Place, report: Report, *, base: bool) -> None:
    """Report a URL that cannot be requested. A `base` is one that a path will follow."""
    try:
        parts = urlsplit(url)
        _ = parts.port
    except ValueError as error:
        problem = str(error)
    else:
        if parts.scheme not in ("http", "https"):
            problem = "it must start with `https://` or `http://`"
        elif not parts.hostname:
            problem = "it names no host"
        elif " " in url or not url.isprintable():
            problem = "it holds a space or a control character"
        elif base and ("?" in url or "#" in url):
            problem = "a path cannot follow its query or fragment"
        else:
            return
    report.add("bad-url", at, f"this URL cannot be used: {problem}")


def check_pattern(pattern: str, at: Place, report: Report) -> None:
    try:
        searcher(pattern)
    except ValueError as error:
        report.add("bad-pattern", at, f"this is not a regular expression: {error}")

"""Finds the lines of `names.yaml` that were edited after the catalog was imported.

Names take effect in an import, which needs the OpenAPI document. So an import ends
`mappings.yaml` with a comment that holds a short hash of each line that it applied.
"""

from __future__ import annotations

import re
import shlex
from base64 import b64encode
from collections.abc import Iterator
from hashlib import blake2b

from ..ir.diagnostics import Diagnostic
from .sources import Source

_START = "\n# Hashes of the lines of names.yaml that were applied: "
_BEFORE_COMMENT = re.compile(r"""(?:"(?:\\.|[^"\\])*"|'[^']*'|\S|\s(?!#))*""")
_LAYOUT = re.compile(r"""^-{3}|^\.{3}|[\s"']""")


def applied_comment(names: str) -> str:
    """The comment for `mappings.yaml`, given the text of `names.yaml`."""
    return _START + " ".join(sorted(each for *_, each in _hashed(names))) + "\n"


def unapplied_names(source: Source) -> list[Diagnostic]:
    """An error for each line that the last import did not see."""
    if (path := source.path / "names.yaml") not in source.assets:
        return []
    try:
        names = path.read_text("utf-8-sig", "replace")
        mappings = (source.path / "mappings.yaml").read_text("utf-8", "replace")
    except OSError:
        return []
    _, found, rest = mappings.rpartition(_START)
    if not found:
        return []
    applied = set(rest.partition("\n")[0].split())
    message = (
        "this line has changed since the import, so the catalog does not follow it"
    )
    command = f"plasmkit import DOCUMENT --out {shlex.quote(str(source.path))}"
    advice = f"run `{command}` again, with the same options as before"
    code, file = "names-not-imported", str(path)
    return [
        Diagnostic("error", code, file, number, 1, message, len(line), line, advice)
        for number, line, each in _hashed(names)
        if each not in applied
    ]


def _hashed(names: str) -> Iterator[tuple[int, str, str]]:
    """Each line's number, text and hash. Comments, quotes and spaces do not count."""
    for number, line in enumerate(re.split(r"\r\n?|\n", names), start=1):
        code = "#" in line and _BEFORE_COMMENT.match(f" {line}")
        if text := _LAYOUT.sub("", (code[0] if code else line).strip()):
            digest = blake2b(text.encode(), digest_size=6).digest()
            yield number, line, b64encode(digest).decode()

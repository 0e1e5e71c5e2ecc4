"""The comments with which an import ends `mappings.yaml`, to say what it did with `names.yaml`.

From them a build can tell which lines were edited since, and what each line names.
"""

from __future__ import annotations

import json
from binascii import b2a_base64
from collections.abc import Collection, Mapping, Sequence
from hashlib import blake2b
from typing import NamedTuple

from ..catalog.sources import NAMES, Source

_HASHES = "\n# Hashes of the lines of names.yaml that were applied: "
_TARGETS = "\n# What those lines name: "


class Record(NamedTuple):
    """`hashes` has the `line_hash` of each line, and `digest` is that of the whole file.

    `targets` is by a line's key. It has a method's capability, and then the entities that
    have its resource; a relation's entity and name; an entity's name; or the schema that
    an inline row has become. An import by an earlier version left only `hashes`.
    """

    hashes: Collection[str]
    digest: str = ""
    targets: Mapping[str, Sequence[str]] | None = None


def line_hash(line: str) -> str:
    """Quotes and spaces do not count."""
    text = "".join(line.replace('"', "").replace("'", "").split())
    digest = blake2b(text.encode(errors="surrogatepass"), digest_size=6).digest()
    return b2a_base64(digest, newline=False).decode()


def text_digest(text: str) -> str:
    """Line ends do not count, since git may change them."""
    return blake2b(text.replace("\r\n", "\n").encode(), digest_size=12).hexdigest()


def as_comment(record: Record) -> str:
    rest = json.dumps(record[1:], separators=(",", ":"), sort_keys=True)
    return f"{_HASHES}{' '.join(sorted(record.hashes))}{_TARGETS}{rest}\n"


def read_record(source: Source) -> Record | None:
    """None if the catalog was not imported, or has no `names.yaml`."""
    if source.path / NAMES not in source.assets:
        return None
    try:
        text = (source.path / "mappings.yaml").read_text("utf-8", "replace")
    except OSError:
        return None
    _, found, rest = text.rpartition(_HASHES)
    if not found:
        return None
    hashes = set(rest.partition("\n")[0].split())
    try:
        digest, targets = json.loads(rest.partition(_TARGETS)[2].partition("\n")[0])
        return Record(hashes, digest, dict(targets))
    except (ValueError, TypeError):
        return Record(hashes)


def is_edited(source: Source, record: Record) -> bool:
    """Whether `names.yaml` differs at all from what the import left."""
    text = (source.path / NAMES).read_text("utf-8-sig", "replace")
    return text_digest(text) != record.digest

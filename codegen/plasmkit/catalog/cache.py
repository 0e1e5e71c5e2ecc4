"""Keeps compiled catalogs on disk, so that the same files are not compiled twice.

An entry holds only for the installation that wrote it, and losing one costs only time.
"""

from __future__ import annotations

import contextlib
import functools
import marshal
import os
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from ..ir.diagnostics import Diagnostic
from ..version import VERSION
from .sources import NAMES, Source

if TYPE_CHECKING:
    from ..ir.catalog import Catalog
    from .hashing import Hashed

PATH = "__pycache__/plasmkit-catalog.cache"
"""Where, in a catalog's folder, an import or a build leaves what it compiled."""
_HASHED = "__pycache__/plasmkit-hashed.cache"
"""What that catalog's hash was taken of, which only a rename needs."""
MIN_BYTES = 200_000
"""A smaller catalog compiles too quickly to be worth a file in its folder."""


def store(
    folder: Path,
    files: Mapping[str, bytes],
    catalog: Catalog,
    hashed: Hashed,
    warnings: Sequence[Diagnostic] = (),
) -> None:
    """Save what a folder with just these files compiles to."""
    if sum(map(len, files.values())) < MIN_BYTES:
        return
    # Warnings quote their files' paths, so they hold only where the folder is spelt so.
    notes = os.fspath(folder), [tuple(each) for each in warnings]
    try:
        # Quicker than JSON, and the texts that are shared stay so.
        body = marshal.dumps((cast(Any, catalog), *notes))
    except ValueError:  # An `ExactNumber`
        from ..values.documents import dumps  # A build with nothing to do loads little.

        body = marshal.dumps((dumps(catalog), *notes))
    write_entry(
        folder / _HASHED, key := _key(catalog["id"], files), marshal.dumps(hashed)
    )
    write_entry(folder / PATH, key, body)
    # A catalog's folder is committed, often in a repository that has no other Python.
    ignore = (folder / PATH).with_name(".gitignore")
    with contextlib.suppress(OSError), ignore.open("x", encoding="utf-8") as file:
        file.write("*\n")


def stored(
    source: Source, hashed: Hashed | None = None
) -> tuple[Catalog, list[Diagnostic]] | None:
    """What `store` saved, if the catalog's files are still the same. It fills `hashed`."""
    if not os.path.isfile(path := source.path / PATH):
        return None
    if (body := read_entry(path, key := _key(source.id, contents(source)))) is None:
        return None
    catalog, folder, warnings = marshal.loads(body)
    if warnings and folder != os.fspath(source.path):
        return None
    if hashed is not None:
        if (body := read_entry(source.path / _HASHED, key)) is None:
            return None
        hashed |= marshal.loads(body)
    if isinstance(catalog, str):
        from ..values.documents import loads

        catalog = loads(catalog)
    return catalog, [Diagnostic(*each) for each in warnings]


def shipped_name(source: Source) -> str:
    """Where a deployment's agent folder has this catalog's IR, as JSON.

    A deployment carries the plasmkit that compiled it, so only the files matter.
    """
    names = (path for path in source.assets if path.name == NAMES)
    return f"_compiled/{_key(source.id, contents(source, names))}.json"


def shipped(agent: Path, source: Source) -> Catalog | None:
    """The IR that came with a deployment, which spares each cold start a compile."""
    if not (agent / "_compiled").is_dir():
        return None
    from ..values.documents import loads

    try:
        catalog: Catalog = loads((agent / shipped_name(source)).read_bytes())
    except (OSError, ValueError):
        return None
    return catalog


def contents(source: Source, more: Iterable[Path] = ()) -> dict[str, bytes]:
    """The files that a compile reads, by path in the folder. Empty if one is unreadable."""
    try:
        return {
            file.relative_to(source.path).as_posix(): file.read_bytes()
            for file in (*source.files, *more)
        }
    except OSError:
        return {}


def _key(id: str, files: Mapping[str, bytes]) -> str:
    digests = sorted((name, digest(data)) for name, data in files.items())
    return digest(ascii([id, digests]).encode())


def read_entry(path: Path, key: str) -> bytes | None:
    """None if the file is missing or damaged, or is for another key or installation."""
    try:
        with path.open("rb", buffering=0) as file:  # A buffer would copy it all again.
            header, body = file.read(len(_header(key, b""))), file.readall()
    except OSError:
        return None
    return body if header == _header(key, body) else None


def write_entry(path: Path, key: str, body: bytes) -> None:
    """Saves it if it can. A torn write fails the checksum, so it needs no care."""
    with contextlib.suppress(OSError):
        path.parent.mkdir(exist_ok=True)
        path.unlink(missing_ok=True)  # If it is a link, leave what it leads to.
        with path.open("xb") as file:
            file.writelines((_header(key, body), body))


def _header(key: str, body: bytes) -> bytes:
    return f"{tools_digest()} {key} {digest(body)}\n".encode()


def digest(data: bytes) -> str:
    # Most processors have instructions for it, which make it twice as quick as BLAKE2.
    return sha256(data).hexdigest()[:32]


@functools.cache
def tools_digest() -> str:
    """Covers Python, our source and templates, and every installed package's version."""
    ours = sorted(_stamps(os.path.dirname(os.path.dirname(__file__))))
    return digest(ascii([sys.version, VERSION, ours, list(_installed())]).encode())


def _stamps(folder: str) -> Iterator[tuple[str, int, int, int]]:
    # The change time catches an edit that keeps the size and the modification time.
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.name == "__pycache__" or entry.name.startswith("."):
                continue
            if entry.is_dir():
                yield from _stamps(entry.path)
            else:
                stat = entry.stat()
                yield entry.name, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns


def _installed() -> Iterator[str]:
    """A `.dist-info` folder's name holds the version, and listing costs next to nothing."""
    for folder in sys.path:
        try:
            names = os.listdir(folder or ".")
        except OSError:
            continue
        yield from sorted(n for n in names if n.endswith((".dist-info", ".egg-info")))

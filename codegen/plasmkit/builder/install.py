"""Compares a package on disk with a fresh build, and replaces it whole or not at all.

The new package is staged beside the old one, and the two are exchanged in one step. Where
the system cannot do that, the old one is first renamed to a backup, which `recover` puts
back. So a backup is always a whole package, and a stage can always be thrown away.
Callers hold the lock on the package's parent.
"""

from __future__ import annotations

import contextlib
import ctypes
import os
import shutil
import stat
import sys
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from ..errors import CatalogError
from . import cache
from .cache import BACKUP, STAGE


class Changes(NamedTuple):
    """Paths are relative and use `/`. In `keep`, an empty folder ends with one."""

    write: dict[str, bytes]
    remove: set[str]
    keep: set[str]

    def paths(self) -> list[str]:
        return sorted({*self.write, *self.remove})


def compare(
    package: str, files: Mapping[str, bytes], read: Mapping[str, str] | None = None
) -> Changes:
    """Raises `CatalogError` if writing `files` would harm something not generated.

    `read` has the text of further files, which was just read from the package.
    """
    exists, read = os.path.lexists(package), read or {}
    if exists and not os.path.isdir(package):
        raise _in_the_way(package)
    present = set(_entries(package)) if exists else set()
    known = present & read.keys()
    files = {**files, **{p: b"" if p in known else read[p].encode() for p in read}}
    if not exists:
        return Changes(files, set(), set())
    same = {
        p
        for p in present & files.keys()
        if p in known or _holds(f"{package}/{p}", files[p])
    }
    generated = _generated(package, files, same)
    for mark, how in (cache.PROJECT_MARKER, "with"), (cache.PACKAGE_MARKER, "without"):
        if mark in generated and mark not in files:
            raise CatalogError(
                f"{package} was built {how} --package; delete it, or choose another --out"
            )
    ours = present & generated
    if present and not ours:
        raise _in_the_way(package)

    theirs = present - ours - same
    clashes = theirs & {*files, *_folders(files)} | _folders(theirs) & files.keys()
    if clashes:
        raise _in_the_way(os.path.join(package, min(clashes)))
    write = {path: data for path, data in files.items() if path not in same}
    return Changes(write, remove=ours - files.keys(), keep=theirs | same)


def _generated(package: str, files: Mapping[str, bytes], same: set[str]) -> set[str]:
    """The paths that an earlier build wrote."""
    marked = cache.has_manifest(package)
    if marked and (listed := cache.read_manifest(package)) is not None:
        return listed | {cache.MANIFEST}
    last = cache.read(package)
    intact = {path for path in last.digests if last.intact(package, path) is not None}
    if marked:
        return intact | files.keys()
    # With no manifest only content is evidence, and an empty file could be anyone's.
    known = intact | same
    return known if any(Path(package, p).stat().st_size for p in known) else set()


def _entries(folder: str, prefix: str = "") -> Iterator[str]:
    """Every file, link and empty folder, less bytecode and our cache."""
    entries = list(os.scandir(folder))
    in_pycache = prefix.endswith("__pycache__/")
    if prefix and not entries and not in_pycache:
        yield prefix
    for entry in entries:
        path = prefix + entry.name
        if entry.is_dir(follow_symlinks=False):
            yield from _entries(entry.path, f"{path}/")
        elif path != cache.PATH and not (in_pycache and path.endswith(".pyc")):
            yield path


def _holds(path: str, data: bytes) -> bool:
    if not os.path.isfile(path):
        return False
    with open(path, "rb", buffering=0) as file:
        return file.readall() == data


def _folders(paths: Iterable[str]) -> set[str]:
    """The folders that hold these, at any depth."""
    parents = {path.rstrip("/").rpartition("/")[0] for path in paths} - {""}
    return parents | _folders(parents) if parents else parents


def _in_the_way(path: str) -> CatalogError:
    return CatalogError(
        f"{path} is in the way, and plasmkit did not generate it; "
        "move it, or choose another --out"
    )


def replace(package: Path, changes: Changes) -> None:
    stage = package.with_name(STAGE + package.name)
    try:
        _fill(stage, package, changes)
        if not package.exists():
            stage.rename(package)
        elif not exchange(str(stage), str(package)):
            package.rename(package.with_name(BACKUP + package.name))
            stage.rename(package)
    finally:
        recover(package.parent)


def recover(folder: Path) -> None:
    """Undoes or finishes whatever a build left half done in `folder`."""
    for stage in list(folder.glob(f"{STAGE}*")):
        _discard(stage)
    for backup in list(folder.glob(f"{BACKUP}*")):
        name = backup.name.removeprefix(BACKUP)
        if os.path.lexists(folder / name):
            _discard(backup.rename(folder / (STAGE + name)))
        else:
            backup.rename(folder / name)


def _fill(stage: Path, package: Path, changes: Changes) -> None:
    stage.mkdir()
    folders = sorted(_folders([*changes.keep, *changes.write]))
    for folder in folders:
        (stage / folder).mkdir(exist_ok=True)
    for path in changes.keep:
        if path.endswith("/"):
            (stage / path).mkdir()
            folders.append(path)
        else:
            _carry(f"{package}/{path}", f"{stage}/{path}")
    for path, data in changes.write.items():
        _create(f"{stage}/{path}", data)
    for folder in (*reversed(folders), ""):
        if (package / folder).is_dir():
            shutil.copymode(package / folder, stage / folder)


def _create(path: str, data: bytes) -> None:
    """Exclusive, since where case is ignored this name may be a link to a user's file."""
    flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL | cache.BINARY
    descriptor = os.open(path, flags, 0o666)
    try:
        while data:
            data = data[os.write(descriptor, data) :]
    finally:
        os.close(descriptor)


def _carry(source: str, target: str) -> None:
    """A hard link keeps the very same file, with its times and anyone's open handle."""
    try:
        os.link(source, target, follow_symlinks=False)
    except (OSError, NotImplementedError):
        shutil.copy2(source, target, follow_symlinks=False)


def _discard(stage: Path) -> None:
    try:
        shutil.rmtree(stage)
    except PermissionError:
        for folder, _, _ in os.walk(stage):
            if not os.access(folder, os.W_OK):
                os.chmod(folder, stat.S_IRWXU)
        shutil.rmtree(stage)


_AT_FDCWD = -100
_EXCHANGE = 2  # RENAME_EXCHANGE on Linux and RENAME_SWAP on macOS


def exchange(first: str, second: str) -> bool:
    """Swaps two folders in one step. False, with nothing done, where that fails."""
    if sys.platform == "win32":
        return False
    libc = ctypes.CDLL(None)
    a, b = os.fsencode(first), os.fsencode(second)
    if hasattr(libc, "renameat2"):
        return bool(libc.renameat2(_AT_FDCWD, a, _AT_FDCWD, b, _EXCHANGE) == 0)
    if hasattr(libc, "renamex_np"):
        return bool(libc.renamex_np(a, b, _EXCHANGE) == 0)
    return False


@contextlib.contextmanager
def locked(folder: str) -> Iterator[None]:
    """Waits for other builds to leave `folder`. The lock dies with its process."""
    # Locking the folder itself leaves no file behind, but Windows cannot do that.
    if sys.platform == "win32":
        import tempfile

        from filelock import lock_descriptor as lock

        name = cache.digest(os.fsencode(os.path.normcase(os.path.realpath(folder))))
        path = os.path.join(tempfile.gettempdir(), f"plasmkit-{name}.lock")
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT)
    else:
        import fcntl  # To import filelock would add a twentieth to a rebuild.

        def lock(descriptor: int) -> None:
            fcntl.flock(descriptor, fcntl.LOCK_EX)

        descriptor = os.open(folder, os.O_RDONLY)
    try:
        lock(descriptor)
        yield
    finally:
        os.close(descriptor)

"""`Files`: a view of a folder that hides some paths, or shows only the system folder."""

from __future__ import annotations

import contextlib
import dataclasses
import errno
import os
import threading
from collections.abc import Callable, Hashable, Iterator, Sequence
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple
from weakref import WeakValueDictionary

from ..errors import AgentError, ErrorContext, Report, log_warning
from .backends import (
    DiskBackend,
    FileBackend,
    FileEntry,
    FsspecBackend,
    HiddenPath,
    PathParts,
    join,
    os_error,
    split,
    within,
)

_locks: WeakValueDictionary[Hashable, threading.RLock] = WeakValueDictionary()
_locks_guard = threading.Lock()


def _lock_for(*key: Hashable) -> threading.RLock:
    with _locks_guard:
        return _locks.setdefault(key, threading.RLock())


class Files:
    """Files by virtual path, where `/` is the view's root. A runtime has two, and
    `hide_under` makes others.

    What is hidden or outside the root reads as missing, and a change to it raises
    PermissionError. Every error is an OSError that shows only virtual paths.
    Methods block, and may be called from several threads.
    """

    def __init__(
        self,
        backend: FileBackend,
        report: Report,
        *,
        root: PathParts | None = None,
        hidden: Sequence[PathParts] = (),
    ) -> None:
        """The system view has a `root`, and any other may have `hidden` paths."""
        self._backend, self._report = backend, report
        self._root, self._hidden = root, tuple(hidden)
        is_system = root is not None
        self._changing = _lock_for(backend.identity, is_system, "changing")
        # Held from the check of a path to its use, so that no link is moved in between.
        self._moving = _lock_for(backend.identity, is_system, "moving")

    def open(self, path: str) -> BinaryIO:
        """A regular file, for reading. The caller closes it."""
        with self._reading(path) as real:
            return self._backend.open(real)

    def read_bytes(self, path: str) -> bytes:
        with self.open(path) as file:
            return file.read()

    def read_text(self, path: str) -> str:
        """Decodes UTF-8, without a byte order mark. Line ends are left as they are."""
        return self.read_bytes(path).decode("utf-8-sig")

    def info(self, path: str) -> FileEntry:
        with self._reading(path) as real:
            return self._backend.info(real, split(path))

    def exists(self, path: str) -> bool:
        return self._find(path) is not None

    def is_dir(self, path: str) -> bool:
        entry = self._find(path)
        return entry is not None and entry.is_dir

    def list(self, path: str = "/") -> list[FileEntry]:
        """What is in a folder, by name."""
        entries = []
        with self._reading(path) as real:
            shown, bounds = split(path), self._bounds()
            for name in sorted(self._backend.names(real)):
                if "\\" in name:
                    continue  # no virtual path can name it
                here = (*real, name)
                try:
                    is_link = self._backend.is_link(here)
                    trail = self._backend.trail(here) if is_link else [here]
                    self._check(trail, bounds)
                    entry = self._backend.info(trail[-1], (*shown, name))
                except HiddenPath:
                    if self._root is not None:
                        self._violation(join((*shown, name)))
                except OSError:
                    continue  # a dangling link, or a file that has just gone
                else:
                    entries.append(dataclasses.replace(entry, is_link=is_link))
        return entries

    def write_bytes(self, path: str, data: bytes) -> None:
        """Replaces a file all at once, or makes it and its parents."""
        with self._writing(path):
            real = self._locate(path)
            if real:
                self._spare_hidden(real)
            self._backend.write(real, data)

    def write_text(self, path: str, text: str) -> None:
        self.write_bytes(path, text.encode())

    def update(self, path: str, change: Callable[[BinaryIO], bytes]) -> None:
        """Replaces a file by what `change` makes of it. No other change through a view
        in this process comes in between."""
        with self._writing(path):
            real = self._locate(path)
            with self._backend.open(real) as file:
                data = change(file)
            self._backend.write(real, data)

    def mkdir(self, path: str) -> None:
        """Makes a folder and its parents, unless it is there."""
        with self._writing(path):
            self._backend.mkdir(self._locate(path))

    def remove(self, path: str) -> None:
        """Removes a file, a link (not its target), or a folder with all that is in it."""
        with self._writing(path), self._moving:
            self._backend.remove(self._locate_name(path))

    def move(self, source: str, target: str) -> None:
        """Gives a file or folder the path `target`, which must be free. Makes parents."""
        with self._changing, self._moving:
            with self._writing(source):
                old = self._locate_name(source)
                if not self._backend.is_link(old):
                    self._backend.info(old, old)
            with self._writing(target):
                new = self._locate_name(target)
                if new[: len(old)] == old:
                    raise OSError(
                        errno.EINVAL, "Cannot move a path onto or into itself"
                    )
                self._backend.move(old, new)

    def _find(self, path: str) -> FileEntry | None:
        try:
            return self.info(path)
        except (FileNotFoundError, NotADirectoryError):
            return None

    def _locate(self, path: str) -> PathParts:
        return self._resolve(split(path))

    def _resolve(self, parts: PathParts) -> PathParts:
        bounds = self._bounds()
        if self._root is not None:
            parts = bounds[0] + parts
        elif any(within(parts, each) for each in self._hidden):
            raise HiddenPath
        trail = self._backend.trail(parts)
        self._check(trail, bounds)
        return trail[-1]

    def _bounds(self) -> Sequence[PathParts]:
        """The system view's real root, or else each hidden path and where it leads.

        They are looked up each time, as they may be made or linked later.
        """
        if self._root is not None:
            return self._backend.trail(self._root)[-1:]
        return [*self._hidden, *(self._trail(each)[-1] for each in self._hidden)]

    def _trail(self, hidden: PathParts) -> Sequence[PathParts]:
        try:
            return self._backend.trail(hidden)
        except HiddenPath:
            # On a disk it leads out of the root. Elsewhere it may lead to any file.
            if isinstance(self._backend, DiskBackend):
                return [hidden]
            raise

    def _check(self, trail: Sequence[PathParts], bounds: Sequence[PathParts]) -> None:
        if self._root is not None:
            if trail[-1][: len(bounds[0])] != bounds[0]:
                raise HiddenPath
        elif any(within(place, each) for place in trail for each in bounds):
            raise HiddenPath

    def _locate_name(self, path: str) -> PathParts:
        """Where the last name of a path is itself, even if it is a link."""
        parts = split(path)
        if not parts:
            raise HiddenPath
        self._resolve(parts)
        real = (*self._resolve(parts[:-1]), parts[-1])
        self._spare_hidden(real)
        return real

    def _spare_hidden(self, real: PathParts) -> None:
        """Refuses a place on the way to a hidden path, whether or not it exists."""
        for hidden in self._hidden:
            if any(within(place, real) for place in (hidden, *self._trail(hidden))):
                raise HiddenPath

    @contextlib.contextmanager
    def _reading(self, path: str) -> Iterator[PathParts]:
        try:
            with _virtual(path), self._moving:
                yield self._locate(path)
            return
        except HiddenPath:
            self._violation(path)
        raise os_error(errno.ENOENT, path) from None

    @contextlib.contextmanager
    def _writing(self, path: str) -> Iterator[None]:
        try:
            with _virtual(path), self._changing:
                yield
        except HiddenPath:
            raise self._violation(path) from None

    def _violation(self, path: str) -> PermissionError:
        error = PermissionError(errno.EACCES, "Path is hidden", path)
        self._report(error, ErrorContext("files", path=path))
        return error


@contextlib.contextmanager
def _virtual(path: str) -> Iterator[None]:
    """Rewords a backend's error, which may name real paths."""
    try:
        yield
    except UnicodeEncodeError:
        raise OSError(errno.EINVAL, "Not valid Unicode", path) from None
    except OSError as error:
        if error.errno and error.strerror:
            raise OSError(error.errno, error.strerror, path) from None
        code = next((c for kind, c in _CODES if isinstance(error, kind)), errno.EIO)
        raise os_error(code, path) from None


_CODES = (
    (FileNotFoundError, errno.ENOENT),
    (FileExistsError, errno.EEXIST),
    (PermissionError, errno.EACCES),
    (IsADirectoryError, errno.EISDIR),
    (NotADirectoryError, errno.ENOTDIR),
)


class Views(NamedTuple):
    """`system` is rooted at the system folder. The paths are set for a local directory."""

    tools: Files
    system: Files
    root: Path | None
    system_root: Path | None
    system_path: str


def open_views(
    files: str | os.PathLike[str] | Any, system_path: str, report: Report
) -> Views:
    """Both views of a directory, an fsspec file system or a view. Creates nothing."""
    whole = _as_view(files)
    backend = whole._backend
    try:
        system = split(os.fspath(system_path))
        real = backend.trail(system)[-1]
    except HiddenPath:
        raise AgentError(
            f"system_path: `{system_path}` leads out of the root"
        ) from None
    except OSError as error:
        raise AgentError(f"system_path: {error.strerror or error}") from error
    if not real:
        raise AgentError(f"system_path: `{system_path}` covers the whole root")
    with contextlib.suppress(OSError):
        if not backend.info(real, real).is_dir:
            raise AgentError(f"system_path: `{system_path}` is a file, not a folder")
    root = backend.root if isinstance(backend, DiskBackend) else None
    return Views(
        tools=Files(backend, report, hidden=[system, *whole._hidden]),
        system=Files(backend, report, root=system),
        root=root,
        system_root=root.joinpath(*real) if root else None,
        system_path=join(system),
    )


def build_tools_view(
    files: str | os.PathLike[str] | Files | Any, system_path: str = ".settings"
) -> Files:
    """The view that a runtime on `files` would give its tools."""
    return open_views(files, system_path, _as_view(files)._report).tools


def hide_under(files: str | os.PathLike[str] | Files | Any, *paths: str) -> Files:
    """A view of `files` without these files and folders. A runtime takes it as `files`."""
    whole = _as_view(files)
    hidden = list(whole._hidden)
    for path in paths:
        if not isinstance(path, str | os.PathLike):
            raise AgentError(f"hide_under: expected a path, not {type(path).__name__}")
        parts = _parts(os.fspath(path))
        if not parts:
            raise AgentError(f"hide_under: `{path}` covers the whole root")
        # A pattern, or the real path of a file, would hide nothing and say nothing.
        if "*" in join(parts) or "?" in join(parts):
            raise AgentError(f"hide_under: `{path}` is a pattern; name each path")
        if isinstance(disk := whole._backend, DiskBackend) and os.path.isabs(path):
            real = Path(os.path.realpath(os.path.dirname(path)), parts[-1])
            if real.is_relative_to(disk.root):
                hidden.append(real.relative_to(disk.root).parts)
        hidden.append(parts)
    return Files(whole._backend, whole._report, hidden=hidden)


def normalize_path(path: str) -> str:
    """A virtual path as a view spells it: from `/`, without `.`, `..` or a last slash."""
    return join(_parts(path))


def inside_subtree(path: str, folder: str) -> bool:
    """Whether a virtual path is `folder` or lies beneath it. Case is ignored, as it is
    when a view hides a path. No link is followed."""
    bound = _parts(folder)
    try:
        return within(split(path), bound)
    except (HiddenPath, OSError):
        return False


def _parts(path: str) -> PathParts:
    try:
        return split(path)
    except HiddenPath:
        raise AgentError(f"`{path}` leads out of the root") from None
    except OSError as error:
        raise AgentError(f"not a path: {error.strerror}") from None


def _as_view(files: Any) -> Files:
    if not isinstance(files, Files):
        return Files(_backend(files), log_warning)
    if files._root is not None:
        raise AgentError("files: the system view cannot be the root of another view")
    return files


def _backend(files: Any) -> FileBackend:
    if isinstance(files, str | os.PathLike):
        root = Path(os.path.realpath(os.path.expanduser(files)))
        if not root.is_dir():
            raise AgentError(f"files: `{os.fspath(files)}` is not a directory")
        return DiskBackend(root)

    from fsspec import AbstractFileSystem
    from fsspec.implementations.asyn_wrapper import AsyncFileSystemWrapper
    from fsspec.implementations.cached import CachingFileSystem
    from fsspec.implementations.dirfs import DirFileSystem
    from fsspec.implementations.local import LocalFileSystem

    if not isinstance(files, AbstractFileSystem):
        kinds = "a directory or an fsspec file system"
        raise AgentError(f"files: expected {kinds}, not {type(files).__name__}")
    prefix = ""
    # Wrappers are taken off: they would hide a local disk's links, or serve stale files.
    while isinstance(files, DirFileSystem | CachingFileSystem | AsyncFileSystemWrapper):
        if isinstance(files, DirFileSystem):
            prefix = f"{files.path.rstrip('/')}/{prefix.lstrip('/')}"
        files = files.sync_fs if isinstance(files, AsyncFileSystemWrapper) else files.fs
    if isinstance(files, LocalFileSystem):
        return _backend(prefix or "/")
    remote = FsspecBackend(files, prefix)
    try:
        is_dir = remote.info((), ()).is_dir
    except OSError as error:
        raise AgentError(f"files: `{prefix}` cannot be opened: {error!r}") from error
    if not is_dir:
        raise AgentError(f"files: `{prefix}` is not a directory")
    return remote


@dataclasses.dataclass(frozen=True)
class AgentContext:
    """What a tool factory is given. `files` is the view without the system folder."""

    files: Files

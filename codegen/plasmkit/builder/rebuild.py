"""The slow half of a build: generates packages in worker processes and installs them."""

from __future__ import annotations

import contextlib
import functools
import os
import signal
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar

from ..catalog.cache import digest, tools_digest
from ..catalog.collector import collector_paused
from ..catalog.sources import Source
from ..emit.package import emit_package
from ..emit.parts import Parts
from ..errors import CatalogError
from . import cache, install
from .checking import check as check_catalog
from .install import Changes, compare, locked
from .outcome import Outcome, describe_error


def rebuild(
    sources: Mapping[str, Source],
    check: bool,
    standalone: bool,
    progress: Callable[[str], None],
) -> Iterator[Outcome]:
    """One outcome for each source, in order. `sources` is keyed by package path."""
    tools = tools_digest()
    jobs = [
        functools.partial(generate, s, p, tools, standalone, keep=not check)
        for p, s in sources.items()
    ]
    verb = "checking" if check else "building"
    with _in_workers(jobs) as results:
        for number, (package, source) in enumerate(sources.items(), start=1):
            progress(f"[{number}/{len(jobs)}] {verb} {source.id}")
            yield _finish(source, package, next(results), check)


@collector_paused()
def _finish(
    source: Source, package: str, result: Callable[[], Generated], check: bool
) -> Outcome:
    outcome = Outcome(os.fspath(source.path), package, "failed")
    try:
        generated = result()
        outcome = outcome._replace(diagnostics=generated.record.warnings)
        if not generated.files:
            return outcome
        changed = (_inspect if check else _install)(package, generated).paths()
    except Exception as error:
        return outcome.because(error)
    if not changed:
        return outcome._replace(status="unchanged")
    return outcome._replace(status="stale" if check else "built", changed=changed)


def _inspect(package: str, generated: Generated) -> Changes:
    folder = os.path.dirname(os.path.realpath(package))
    with locked(folder) if os.path.isdir(folder) else contextlib.nullcontext():
        return generated.changes(package)


def _install(package: str, generated: Generated) -> Changes:
    # If the package is a link, it is the folder behind it that is replaced.
    target = Path(os.path.realpath(package))
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with locked(str(target.parent)):
            install.recover(target.parent)
            changes = generated.changes(package)
            if changes.paths():
                install.replace(target, changes)
            cache.write(package, generated.record)
    except OSError as error:
        # A path in the stage would mean nothing to the user.
        reason = error.strerror if cache.STAGE in str(error) else describe_error(error)
        raise CatalogError(f"cannot write {package}: {reason}") from error
    return changes


class Generated(NamedTuple):
    """`files` is empty if the catalog has errors.

    The other files are `reused`: read from the package when it had the identity `folder`.
    """

    files: dict[str, bytes]
    record: cache.Cache
    reused: dict[str, str]
    folder: tuple[int, int] | None = None

    def changes(self, package: str) -> Changes:
        if _identity(package) == self.folder:
            return compare(package, self.files, self.reused)
        reused = {path: text.encode() for path, text in self.reused.items()}
        return compare(package, self.files | reused)


@collector_paused()
def generate(
    source: Source, package: str, tools: str, standalone: bool, *, keep: bool = False
) -> Generated:
    """Reuses what it can of the files at `package`, if they were made by `tools`.

    `keep` is as for `checking.load`.
    """
    basis = cache.files_digest(source, source.files)
    assets = cache.files_digest(source, source.assets)
    compiled = check_catalog(source, keep=keep)
    if cache.files_digest(source, source.files) != basis:
        basis = None  # Saved while we read it: we cannot tell which version we have.
    diagnostics = list(compiled.diagnostics)
    if compiled.catalog is None:
        return Generated({}, cache.Cache(tools, None, {}, {}, diagnostics), {})

    folder = _identity(package)
    if (last := cache.read(package)).tools != tools:
        last = last._replace(recipes={}, parts=b"")

    read: dict[str, str] = {}

    def reuse(path: str, recipe: str) -> str | None:
        if last.recipes.get(path) != recipe:
            return None
        if (data := last.intact(package, path)) is None:
            return None
        return read.setdefault(path, data.decode())

    catalog, plans, custom = compiled.catalog, compiled.plans, source.custom
    parts = None
    if standalone:
        from ..emit.metadata import read_metadata
        from ..emit.project import emit_project

        metadata = read_metadata([a for a in source.assets if a.parent == source.path])
        emitted = emit_project(catalog, reuse, plans, metadata=metadata, custom=custom)
    else:
        parts = Parts(basis, compiled.renamed, last.parts, reuse) if basis else None
        emitted = emit_package(catalog, reuse, plans, custom=custom, parts=parts)
    if cache.files_digest(source, source.assets) != assets:
        assets = None
    same = {p: file.text for p, file in emitted.items() if file.text is read.get(p)}
    recipes: dict[str, str | None] = {p: file.recipe for p, file in emitted.items()}
    # Each text is dropped as it is encoded, so that the package is never held twice.
    files = {p: emitted.pop(p).text.encode() for p in recipes if p not in same}
    files[cache.MANIFEST] = cache.encode_manifest(recipes)
    digests = {p: last.digests[p] for p in same} | {p: digest(files[p]) for p in files}
    inputs, saved = cache.joined(basis, assets), parts.saved() if parts else b""
    record = cache.Cache(tools, inputs, digests, recipes, diagnostics, saved)
    return Generated(files, record, same, folder)


def _identity(folder: str) -> tuple[int, int] | None:
    """Differs once a build has replaced the folder."""
    try:
        stat = os.stat(folder)
    except OSError:
        return None
    return stat.st_ino, stat.st_ctime_ns


T = TypeVar("T")


@contextlib.contextmanager
def _in_workers(jobs: Sequence[Callable[[], T]]) -> Iterator[Iterator[Callable[[], T]]]:
    """For each job, in order, a function that waits for its result or raises its error.

    Jobs must pickle, and be safe to kill.
    """
    count = min(len(jobs), _processors())
    if count < 2:
        yield iter(jobs)
        return

    import multiprocessing
    from concurrent.futures import ProcessPoolExecutor

    others = set(multiprocessing.active_children())
    with ProcessPoolExecutor(count, initializer=_follow_parent) as pool:
        try:
            with _interrupts_held():
                futures = [pool.submit(job) for job in jobs][::-1]
            # Popping lets each result be freed once it has been used.
            yield (futures.pop().result for _ in jobs)
        except BaseException:
            for worker in set(multiprocessing.active_children()) - others:
                worker.terminate()
            raise


def _processors() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return min(os.cpu_count() or 1, 61)  # the most that a pool takes on Windows


@contextlib.contextmanager
def _interrupts_held() -> Iterator[None]:
    """Workers inherit the mask, so Ctrl-C cannot hit one before it ignores that."""
    if sys.platform == "win32":
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _follow_parent() -> None:
    """Leaves Ctrl-C to the parent, and ends this worker if the parent is killed."""
    import multiprocessing
    import threading

    def wait() -> None:
        parent = multiprocessing.parent_process()
        assert parent is not None
        parent.join()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=wait, daemon=True).start()

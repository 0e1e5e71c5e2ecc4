"""Archives of runs, plans and traces, in a folder, a cloud bucket or Vercel Blob."""

from __future__ import annotations

import hashlib
import logging
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol
from urllib.parse import urlsplit
from urllib.request import url2pathname

import obstore
from obstore.store import LocalStore, from_url

from ...errors import ArgumentError, CredentialsError, PlasmError
from ...values.documents import dumps, loads
from ...values.text import excerpt
from ...vercel_oidc import oidc_token
from .environment import env_var, require_vercel

if TYPE_CHECKING:
    from obstore.store import ObjectStore, RetryConfig

    from .roots import Roots

# A tool call waits for its record, and obstore's own defaults keep trying for minutes.
_RETRIES: RetryConfig = {"max_retries": 2, "retry_timeout": timedelta(seconds=5)}


class BucketEntry(NamedTuple):
    written: datetime
    key: str


class Bucket(Protocol):
    """Making one touches nothing. `place` names it, and holds no secret."""

    place: str

    def put(self, key: str, body: bytes) -> None: ...

    def get(self, key: str) -> bytes | None: ...

    def entries(self, folder: str = "") -> Iterator[BucketEntry]:
        """Everything below `folder`, in any order."""

    def delete(self, keys: Sequence[str]) -> None: ...


class CloudBucket:
    def __init__(self, url: str) -> None:
        self.place = url
        self._opened: ObjectStore | None = None

    def put(self, key: str, body: bytes) -> None:
        obstore.put(self._store(), key, body, use_multipart=False)

    def get(self, key: str) -> bytes | None:
        try:
            return bytes(obstore.get(self._store(), key).bytes())
        except FileNotFoundError:
            return None

    def entries(self, folder: str = "") -> Iterator[BucketEntry]:
        for batch in obstore.list(self._store(), folder or None, chunk_size=1000):
            yield from (
                BucketEntry(each["last_modified"], each["path"]) for each in batch
            )

    def delete(self, keys: Sequence[str]) -> None:
        obstore.delete(self._store(), keys)

    def _store(self) -> ObjectStore:
        if self._opened is None:
            # Any `client_options` would hide the user's, such as AWS_ALLOW_HTTP.
            self._opened = from_url(self.place, retry_config=_RETRIES)
        return self._opened


class FolderBucket(CloudBucket):
    """The first record makes the folder, which only its owner may read."""

    def __init__(self, folder: Path) -> None:
        super().__init__(str(folder))
        self._folder = folder

    def put(self, key: str, body: bytes) -> None:
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        super().put(key, body)

    def get(self, key: str) -> bytes | None:
        return super().get(key) if self._folder.exists() else None

    def entries(self, folder: str = "") -> Iterator[BucketEntry]:
        return super().entries(folder) if self._folder.exists() else iter(())

    def delete(self, keys: Sequence[str]) -> None:
        for key in keys:
            with suppress(FileNotFoundError):  # Someone else is pruning too.
                super().delete([key])

    def _store(self) -> ObjectStore:
        return LocalStore(self._folder)


_MAX_AT_ONCE = 1000


class BlobBucket:
    def __init__(self, prefix: str) -> None:
        self.place, self._prefix = f"vercel-blob:{prefix}", f"{prefix}/"

    def put(self, key: str, body: bytes) -> None:
        with _blob_api() as sync:
            sync.put_blob(
                self._prefix + key,
                body,
                access="private",
                content_type="application/json",
                allow_overwrite=True,
            )

    def get(self, key: str) -> bytes | None:
        from vercel.blob import BlobNotFoundError

        try:
            with _blob_api() as sync:
                return bytes(sync.get_blob(self._prefix + key, access="private").body)
        except BlobNotFoundError:
            return None

    def entries(self, folder: str = "") -> Iterator[BucketEntry]:
        # Blob's prefixes are plain text: without the slash, `ann` would match `anna`.
        prefix = f"{self._prefix}{folder}/" if folder else self._prefix
        with _blob_api() as sync:
            for blob in sync.query_blobs(prefix=prefix, page_size=_MAX_AT_ONCE):
                yield BucketEntry(
                    blob.uploaded_at, blob.pathname.removeprefix(self._prefix)
                )

    def delete(self, keys: Sequence[str]) -> None:
        paths = [self._prefix + key for key in keys]
        with _blob_api() as sync:
            for start in range(0, len(paths), _MAX_AT_ONCE):
                sync.delete_blob(paths[start : start + _MAX_AT_ONCE])


@contextmanager
def _blob_api() -> Iterator[Any]:
    """Vercel's module, with advice added to its error about credentials."""
    from vercel.blob import BlobCredentialsError, sync

    oidc_token()
    try:
        yield sync
    except BlobCredentialsError as error:
        raise CredentialsError(
            f"{error}; set BLOB_READ_WRITE_TOKEN, or BLOB_STORE_ID and VERCEL_OIDC_TOKEN"
        ) from None


Record = dict[str, Any]

VERSION = 1
KINDS = ("runs", "plans", "traces")
_OWN_VARIABLES = {
    "runs": "PLASM_RUN_ARTIFACTS_DIR",
    "traces": "PLASM_TRACE_ARCHIVE_DIR",
}
_SCHEMES = ("s3", "s3a", "gs", "az", "azure", "abfs", "abfss", "adl")
_PLAIN = re.compile(r"[a-z0-9][a-z0-9_-]{0,127}")
_NAME = rf"(?:{_PLAIN.pattern}|_[0-9a-f]{{64}})"
_MAX_TIES = 100
_READERS = 8
_log = logging.getLogger("plasmkit.archives")


class ArchiveError(PlasmError):
    """An archive could not be read or written."""


class Archives:
    """Versioned JSON records by kind, tenant and id, where tenant and id are any text.

    Methods block, are safe to share between threads, and raise `ArchiveError` if the
    store fails. `paths` names each kind's place, and holds no secret.
    """

    def __init__(self, buckets: Mapping[str, Bucket], *, plans: bool = True) -> None:
        self._buckets, self._plans = buckets, plans
        self.paths = {kind: bucket.place for kind, bucket in buckets.items()}

    def put(self, kind: str, tenant: str, id: str, record: Mapping[str, Any]) -> None:
        """Replaces any record of that id. Adds `version` and `archived_at` if missing."""
        if kind == "plans" and not self._plans:
            return
        stamps = {"version": VERSION, "archived_at": datetime.now(UTC).isoformat()}
        with self._using(kind, "write to") as bucket:
            body = dumps({**stamps, **record}, ensure_ascii=True)
            bucket.put(_key(kind, tenant, id), body.encode())

    def get(self, kind: str, tenant: str, id: str) -> Record | None:
        """None if there is no such record, or this version cannot read it."""
        with self._using(kind, "read") as bucket:
            return _read(bucket, _key(kind, tenant, id))

    def list(self, kind: str, tenant: str, limit: int = 100) -> list[Record]:
        """The newest records, newest first. Of older ones it reads only the names."""
        if limit <= 0:
            return []
        with self._using(kind, "list") as bucket:
            ours = _pattern(kind).fullmatch
            named = (each for each in bucket.entries(_name(tenant)) if ours(each.key))
            entries = sorted(named, reverse=True)
            # Some stores tell the time in whole seconds; the records then settle ties.
            chosen = entries[:limit] + [
                each
                for each in entries[limit : limit + _MAX_TIES]
                if each.written == entries[limit - 1].written
            ]
            with ThreadPoolExecutor(_READERS) as pool:
                records = pool.map(lambda each: _read(bucket, each.key), chosen)
                found = [
                    (entry.written, str(record.get("archived_at")), record)
                    for entry, record in zip(chosen, records, strict=True)
                    if record is not None
                ]
        found.sort(key=lambda each: each[:2], reverse=True)
        return [record for *_, record in found[:limit]]

    def prune(self, older_than: timedelta) -> dict[str, int]:
        """Deletes every tenant's records so old, and no other file. Counts by kind."""
        now, counts = datetime.now(UTC), {}
        for kind in self._buckets:
            with self._using(kind, "prune") as bucket:
                ours = _pattern(kind).fullmatch
                old = [
                    each.key
                    for each in bucket.entries()
                    if ours(each.key) and now - each.written > older_than
                ]
                if old:
                    bucket.delete(old)
            counts[kind] = len(old)
        return counts

    @contextmanager
    def _using(self, kind: str, verb: str) -> Iterator[Bucket]:
        bucket = self._buckets[kind]
        try:
            yield bucket
        except Exception as error:  # The stores' libraries share no base class.
            cause = str(error).partition("\n")[0][:500] or type(error).__name__
            message = f"cannot {verb} the archive of {kind} at {bucket.place}: {cause}"
            raise ArchiveError(message) from error


def open_archives(roots: Roots) -> Archives:
    """Checks the variables, and touches no store. A relative folder is in the project."""
    backend, shared = env_var("PLASM_ARCHIVE_BACKEND"), env_var("PLASM_ARCHIVE_URL")
    if backend.lower() not in ("", "local", "vercel"):
        raise ArgumentError(
            f"PLASM_ARCHIVE_BACKEND is {excerpt(backend)}; use `local` or `vercel`."
            " For S3 and the like, set PLASM_ARCHIVE_URL instead"
        )
    if (blob := backend.lower() == "vercel") and shared:
        raise ArgumentError(
            "PLASM_ARCHIVE_BACKEND=vercel and PLASM_ARCHIVE_URL name two places;"
            " unset one of them"
        )
    buckets: dict[str, Bucket] = {}
    for kind in KINDS:
        if (own := _OWN_VARIABLES.get(kind)) and env_var(own):
            buckets[kind] = _bucket(own, roots.project)
        elif shared:
            buckets[kind] = _bucket("PLASM_ARCHIVE_URL", roots.project, kind)
        elif blob:
            require_vercel("blob")
            buckets[kind] = BlobBucket(f"plasm/archives/{kind}")
        else:
            buckets[kind] = FolderBucket(roots.state / "archives" / kind)
    plans = env_var("PLASM_WRITE_PLAN_ARCHIVE").lower()
    return Archives(buckets, plans=plans not in ("0", "false", "no", "off"))


def _bucket(variable: str, project: Path, below: str = "") -> Bucket:
    # No message repeats the value, which may hold a password.
    value = env_var(variable)
    if "://" not in value:
        return FolderBucket(project / os.path.expanduser(value) / below)
    try:
        url = urlsplit(value)
    except ValueError:
        raise ArgumentError(f"{variable} is not a valid URL") from None
    if url.scheme == "file" and url.netloc in ("", "localhost"):
        return FolderBucket(Path(url2pathname(url.path), below))
    if url.scheme not in _SCHEMES or not url.netloc:
        raise ArgumentError(
            f"{variable} must be a folder, or a URL such as s3://bucket/prefix,"
            " gs://bucket/prefix or az://container/prefix"
        )
    # In Azure's long form, what precedes the `@` is the container.
    user = "@" in url.netloc and not url.scheme.startswith(("az", "abfs"))
    if user or ":" in url.netloc or url.query or url.fragment:
        raise ArgumentError(
            f"{variable} must name only a bucket and a prefix; give credentials and"
            " the endpoint in the store's own variables, such as AWS_ACCESS_KEY_ID"
        )
    parts = filter(None, [url.netloc, *url.path.split("/"), below])
    return CloudBucket(f"{url.scheme}://{'/'.join(parts)}")


def _name(text: str) -> str:
    """One path segment that no other text gives, even where case is ignored."""
    if _PLAIN.fullmatch(text):
        return text
    return "_" + hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()


def _key(kind: str, tenant: str, id: str) -> str:
    # The kind is in the name, so that a folder can hold several, and other files too.
    return f"{_name(tenant)}/{_name(id)}.{kind.removesuffix('s')}.json"


def _pattern(kind: str) -> re.Pattern[str]:
    return re.compile(rf"{_NAME}/{_NAME}\.{kind.removesuffix('s')}\.json")


def _read(bucket: Bucket, key: str) -> Record | None:
    if (body := bucket.get(key)) is None:
        return None
    try:
        record = loads(body)
    except (ValueError, RecursionError):
        record = None
    version = record.get("version") if isinstance(record, dict) else None
    if isinstance(record, dict) and version == VERSION:
        return record
    is_newer = isinstance(version, int) and version > VERSION
    why = "; a newer plasmkit wrote it" if is_newer else ""
    message = "%s in %s is not a version %d record%s"
    _log.warning(message, key, bucket.place, VERSION, why)
    return None

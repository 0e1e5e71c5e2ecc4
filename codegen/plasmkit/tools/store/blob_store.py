"""Records as private objects in Vercel Blob, one object for each.

A write is create-only, or conditional on the object's ETag, and a read bypasses the CDN,
which may otherwise serve an overwritten object for a minute. The service has both
(`ifMatch` and `useCache` in its JavaScript SDK). vercel-blob has no argument for either,
so they are set on the HTTP client that its public `session` accepts.
"""

from __future__ import annotations

import secrets
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import islice
from typing import Any, TypeVar

import httpx2
from vercel.api import session
from vercel.blob import (
    BlobCredentialsError,
    BlobError,
    BlobNotFoundError,
    BlobPreconditionFailedError,
    sync,
)

from ...values.documents import loads
from ...vercel_oidc import oidc_token
from .records import RecordStore, StateError, Versioned, encode

T = TypeVar("T")
_MAX_AT_ONCE = 1000
"""How many objects one request may list or delete."""
_RETRY_PAUSES = (0.1, 0.5)
_TIMEOUT = httpx2.Timeout(30, connect=10)
_FAILURES = (BlobError, httpx2.HTTPError)


def connection_pool() -> httpx2.Client:
    return httpx2.Client()


class _Borrowed(httpx2.BaseTransport):
    """Sends through a pool that stays open when a session closes its client."""

    def __init__(self, pool: httpx2.Client) -> None:
        self._pool = pool

    def handle_request(self, request: httpx2.Request) -> httpx2.Response:
        if request.url.host.endswith(".blob.vercel-storage.com"):
            request.url = request.url.copy_set_param("cache", "0")
        return self._pool.send(request, stream=True)


class BlobStore(RecordStore):
    """An object holds a record's value and a random `write`, so no ETag recurs."""

    metered = True

    def __init__(self, folder: str) -> None:
        self._folder = f"{folder.strip('/') or 'plasm-state'}/"
        self._pool = connection_pool()
        self._checked = False

    def get(self, key: str) -> Versioned | None:
        found = self._download(key)
        return found and Versioned(found.value["value"], found.version)

    def get_many(self, keys: Sequence[str]) -> dict[str, Versioned]:
        with ThreadPoolExecutor(8, "plasmkit-blob") as threads:
            found = zip(keys, threads.map(self.get, keys), strict=True)
            return {key: record for key, record in found if record}

    def put(self, key: str, value: Any, version: str | None = None) -> str | None:
        if version is not None and not self._checked:
            self._check_conditions()
        write, doubtful = secrets.token_hex(12), False
        body = encode({"write": write, "value": value}).encode()
        pauses = list(_RETRY_PAUSES)
        while True:
            try:
                return self._upload(key, body, version)
            except _FAILURES as error:
                if isinstance(error, BlobPreconditionFailedError) and not doubtful:
                    return None
                doubtful |= not _is_refusal(error)
                # The reply may be lost, and "it exists" has no error code of its own.
                now = self._download(key)
                if now and now.value["write"] == write:
                    return now.version
                overtaken = (now and now.version) != version
                if overtaken and not doubtful:
                    return None
                if overtaken or not pauses:
                    raise _state_error(error) from error
            time.sleep(pauses.pop(0))

    def delete(self, key: str, version: str) -> bool:
        def remove() -> bool:
            try:
                sync.delete_blob(self._folder + key, if_match=version)
            except (BlobPreconditionFailedError, BlobNotFoundError):
                return False
            return True

        return self._retrying(remove) or self.get(key) is None

    def discard(self, keys: Sequence[str]) -> None:
        paths = [self._folder + key for key in keys]
        for at in range(0, len(paths), _MAX_AT_ONCE):
            self._retrying(partial(sync.delete_blob, paths[at : at + _MAX_AT_ONCE]))

    def keys(self, prefix: str, limit: int | None = None) -> list[str]:
        def listed() -> list[str]:
            size = min(limit or _MAX_AT_ONCE, _MAX_AT_ONCE)
            blobs = sync.query_blobs(prefix=self._folder + prefix, page_size=size)
            return [b.pathname.removeprefix(self._folder) for b in islice(blobs, limit)]

        return self._retrying(listed)

    def compact(self) -> None:
        """A deleted object takes no space."""

    def close(self) -> None:
        self._pool.close()

    def _download(self, key: str) -> Versioned | None:
        def download() -> Versioned | None:
            try:
                got = sync.get_blob(self._folder + key, access="private")
            except BlobNotFoundError:
                return None
            try:
                stored = loads(got.body)
            except ValueError:
                stored = None
            ours = isinstance(stored, dict) and stored.keys() == {"write", "value"}
            if not (ours and got.metadata.etag):
                raise StateError(f"{self._folder}{key} in Vercel Blob is not a record")
            return Versioned(stored, got.metadata.etag.removeprefix("W/"))

        # Compression weakens the ETag, and a weak one never matches.
        return self._retrying(download, {"accept-encoding": "identity"})

    def _upload(self, key: str, body: bytes, version: str | None) -> str:
        upload = partial(
            sync.put_blob,
            self._folder + key,
            body,
            access="private",
            content_type="application/octet-stream",
            allow_overwrite=version is not None,
        )
        return self._call(upload, {"x-if-match": version} if version else {}).etag

    def _check_conditions(self) -> None:
        """A service that ignored the condition would let two callers claim one plan."""

        def refused() -> bool:
            try:
                self._upload("condition-check", b"{}", f'"{"0" * 32}"')
            except (BlobPreconditionFailedError, BlobNotFoundError):
                return True
            return False

        # The first may only have created the object.
        if not (self._retrying(refused) or self._retrying(refused)):
            raise StateError("cannot use Vercel Blob: it ignores conditions on writes")
        self._checked = True

    def _retrying(
        self, operation: Callable[[], T], headers: dict[str, str] | None = None
    ) -> T:
        pauses = list(_RETRY_PAUSES)
        while True:
            try:
                return self._call(operation, headers or {})
            except _FAILURES as error:
                passing = not _is_refusal(error) or _status(error) in (409, 429)
                if not (pauses and passing):
                    raise _state_error(error) from error
            time.sleep(pauses.pop(0))

    def _call(self, operation: Callable[[], T], headers: dict[str, str]) -> T:
        oidc_token()  # Renews the one that vercel-blob reads from the environment.
        client = partial(
            httpx2.Client,
            transport=_Borrowed(self._pool),
            headers=headers,
            timeout=_TIMEOUT,
            trust_env=False,  # The pool has the proxy settings.
        )
        with session(httpx_client_factory=client):
            return operation()


def _status(error: Exception) -> int:
    return getattr(error, "status_code", None) or 0


def _is_refusal(error: Exception) -> bool:
    """Whether the request is known to have changed nothing."""
    return isinstance(error, BlobCredentialsError) or 400 <= _status(error) < 500


def _state_error(error: Exception) -> StateError:
    cause = str(error.__cause__ or error).removeprefix("Vercel Blob: ")
    text = f"cannot use Vercel Blob: {cause}"
    if isinstance(error, BlobCredentialsError) or _status(error) in (400, 401, 403):
        text += (
            "; the state needs a private store (`vercel blob create-store --access"
            " private`), and BLOB_READ_WRITE_TOKEN, or BLOB_STORE_ID and an OIDC token"
        )
    return StateError(text)

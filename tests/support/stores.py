"""Loopback stand-ins for S3, Vercel Blob and Vercel Connect.

Those for Vercel follow the wire formats in the source of vercel-blob and vercel-connect.
Like the services, the stores tell the time in whole seconds and list in pages.
"""

import base64
import contextlib
import hashlib
import json
import os
import re
import threading
import time
from collections import Counter
from datetime import UTC, datetime
from email.utils import format_datetime

import httpx2
from vercel._internal.core.session import SyncSdkSession

from plasmkit.tools.store import blob_store
from tests.support.loopback import loopback

PAGE = 7
CONSENT = "https://consent.invalid/start?request=r1"
_CLAIMS = base64.urlsafe_b64encode(b'{"sub":"project","exp":99999999999}').decode()
OIDC_TOKEN = f"e30.{_CLAIMS.rstrip('=')}.signature"
_MISMATCH = 412, {"error": {"code": "precondition_failed", "message": "ETag mismatch"}}


def oidc_token(seconds, subject="project"):
    claims = json.dumps({"sub": subject, "exp": int(time.time()) + seconds})
    return f"e30.{base64.urlsafe_b64encode(claims.encode()).decode().rstrip('=')}.sig"


class Objects:
    """`objects` has each key's bytes and time, and `reads` the keys downloaded."""

    def __init__(self):
        self.objects, self.reads, self.refusing = {}, [], False

    def store(self, key, body):
        self.objects[key] = body, datetime.now(UTC).replace(microsecond=0)

    def visible(self):
        return self.objects

    def page(self, prefix, after):
        keys = sorted(k for k in self.visible() if k.startswith(prefix) and k > after)
        return keys[:PAGE], keys[PAGE - 1] if len(keys) > PAGE else None

    def download(self, key):
        self.reads.append(key)
        if key not in self.objects:
            return 404, b""
        body, at = self.objects[key]
        return 200, body, {"ETag": '"e"', "Last-Modified": format_datetime(at, True)}


class S3(Objects):
    def __call__(self, request):
        signed = "Credential=dummy-id/" in request.headers.get("Authorization", "")
        if self.refusing or not signed:
            return 403, b"<Error><Code>AccessDenied</Code></Error>"
        key = request.path.removeprefix("/bucket").removeprefix("/")
        if request.method == "PUT":
            self.store(key, request.body)
            return 200, b"", {"ETag": '"e"'}
        if "delete" in request.query:
            keys = re.findall("<Key>(.*?)</Key>", request.body.decode())
            for key in keys:
                del self.objects[key]
            done = "".join(f"<Deleted><Key>{key}</Key></Deleted>" for key in keys)
            return 200, f"<DeleteResult>{done}</DeleteResult>".encode()
        if "list-type" not in request.query:
            return self.download(key)
        after = request.query.get("continuation-token", "")
        keys, more = self.page(request.query["prefix"], after)
        listed = "".join(
            f"<Contents><Key>{key}</Key><Size>1</Size><LastModified>"
            f"{self.objects[key][1].isoformat()}</LastModified></Contents>"
            for key in keys
        )
        if more:
            listed += f"<NextContinuationToken>{more}</NextContinuationToken>"
        return 200, f"<ListBucketResult>{listed}</ListBucketResult>".encode()


class Vercel(Objects):
    """It accepts only `token`. `refusals` has an error code by connector, and `asked`
    each token request.

    Blob is as stale as it may be. A download without `cache=0` gives what the first
    gave, and while `lagging`, a listing has no object that came since. `operations`
    counts requests by kind. The next `lost_replies` uploads are stored, and answered 502.
    """

    def __init__(self):
        super().__init__()
        self.refusals, self.asked = {}, []
        self.token = OIDC_TOKEN
        self.operations, self.lost_replies = Counter(), 0
        self.is_public = self.ignores_conditions = False
        self._cached, self._listed, self._lock = {}, None, threading.Lock()

    @contextlib.contextmanager
    def lagging(self):
        self._listed = set(self.objects)
        try:
            yield
        finally:
            self._listed = None

    def __call__(self, request):
        if self.refusing or request.headers["Authorization"] != f"Bearer {self.token}":
            return 403, {"error": {"code": "forbidden", "message": "Access denied"}}
        if request.path.startswith("/v1/connect/"):
            return self._connect(*request.path.split("/", 4)[3:], request)
        with self._lock:
            if request.headers["Host"] == "store1.private.blob.vercel-storage.com":
                return self._get(request.path[1:], request)
            assert request.path.startswith("/api/blob")
            assert request.headers["x-vercel-blob-store-id"] == "store1"
            if request.method == "PUT":
                return self._put(request.query["pathname"], request)
            if request.path.endswith("/delete"):
                return self._delete(json.loads(request.body)["urls"], request)
            self.operations["list"] += 1
            query = request.query
            keys, more = self.page(query["prefix"], query.get("cursor", ""))
            blobs = list(map(self._about, keys))
            return 200, {"blobs": blobs, "hasMore": bool(more), "cursor": more}

    def visible(self):
        return self.objects if self._listed is None else self._listed & {*self.objects}

    def _get(self, key, request):
        self.operations["get"] += 1
        reply = self.download(key)
        if reply[0] == 200:
            weak = "W/" * (request.headers["Accept-Encoding"] != "identity")
            reply[2]["ETag"] = weak + self._etag(key)
        if request.query.get("cache") == "0" or reply[0] != 200:
            return reply
        return self._cached.setdefault(key, reply)

    def _put(self, key, request):
        self.operations["put"] += 1
        assert request.headers["x-vercel-blob-access"] == "private"
        assert request.headers["x-add-random-suffix"] == "0"
        if self.is_public:
            message = "Cannot use private access on a public store"
            return 400, {"error": {"code": "bad_request", "message": message}}
        if key in self.objects and request.headers["x-allow-overwrite"] != "1":
            return 400, {"error": {"message": "This blob already exists"}}
        if not self._matches(key, request):
            return _MISMATCH
        self.store(key, request.body)
        if self.lost_replies:
            self.lost_replies -= 1
            return 502, b"Bad gateway"
        return 200, self._about(key)

    def _delete(self, keys, request):
        self.operations["delete"] += 1
        if not self._matches(keys[0], request):
            return _MISMATCH
        for key in keys:
            self.objects.pop(key, None)
        return 200, {}

    def _matches(self, key, request):
        wanted = request.headers["x-if-match"]
        return self.ignores_conditions or wanted in (None, self._etag(key))

    def _etag(self, key):
        if key in self.objects:
            return f'"{hashlib.md5(self.objects[key][0]).hexdigest()}"'

    def _about(self, key):
        body, at = self.objects[key]
        url = f"https://store1.private.blob.vercel-storage.com/{key}"
        return {
            "url": url,
            "downloadUrl": f"{url}?download=1",
            "pathname": key,
            "contentType": "application/json",
            "contentDisposition": "inline",
            "etag": self._etag(key),
            "size": len(body),
            "uploadedAt": at.isoformat(),
        }

    def _connect(self, action, connector, request):
        if action == "authorize":
            return 200, {"url": CONSENT, "request": "r1", "verifier": "the-verifier"}
        self.asked.append((connector, json.loads(request.body)["subject"]))
        if code := self.refusals.get(connector):
            return 400, {"error": {"code": code, "message": "Refused"}}
        return 200, {
            "token": f"minted-for-{connector.replace('/', '-')}",
            "expiresAt": int(time.time() + 3600) * 1000,
            "connector": {"id": "scl_1", "uid": connector, "type": "oauth"},
        }


@contextlib.contextmanager
def s3(monkeypatch):
    """With a key and an endpoint, obstore looks nowhere else for either."""
    _unset(monkeypatch, "AWS_")
    with loopback(service := S3()) as server:
        monkeypatch.setenv("AWS_ENDPOINT", server.url)
        monkeypatch.setenv("AWS_ALLOW_HTTP", "true")
        monkeypatch.setenv("AWS_REGION", "us-east-1")
        monkeypatch.setenv("AWS_ACCESS_KEY_ID", "dummy-id")
        monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "dummy-secret")
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        yield service


@contextlib.contextmanager
def vercel(monkeypatch):
    """Every request of Vercel's packages, in any thread, goes to the stand-in."""
    _unset(monkeypatch, "BLOB_", "VERCEL_", "NEXT_PUBLIC_VERCEL_")
    monkeypatch.setenv("VERCEL_OIDC_TOKEN", OIDC_TOKEN)
    monkeypatch.setenv("BLOB_STORE_ID", "store_store1")
    with loopback(service := Vercel()) as server:
        service.port = server.server_port
        monkeypatch.setenv("BLOB_STAND_IN_PORT", str(service.port))
        with contextlib.closing(reroute(lambda: service.port, monkeypatch.setattr)):
            yield service


def reroute(port=lambda: int(os.environ["BLOB_STAND_IN_PORT"]), patch=setattr):
    """A child process of a test that uses `vercel` calls this first, with no arguments."""

    class Rerouted(httpx2.HTTPTransport):
        def handle_request(self, request):
            here = {"scheme": "http", "host": "127.0.0.1", "port": port()}
            request.url = request.url.copy_with(**here)
            return super().handle_request(request)

    def client():
        return httpx2.Client(transport=Rerouted(verify=False), trust_env=False)

    # Blob's download host has no setting, and a public session is for one thread.
    session = SyncSdkSession(httpx_client_factory=client)
    patch(SyncSdkSession, "_default", session)
    patch(blob_store, "connection_pool", client)
    return session


def _unset(monkeypatch, *prefixes):
    for name in list(os.environ):
        if name.startswith(prefixes):
            monkeypatch.delenv(name)

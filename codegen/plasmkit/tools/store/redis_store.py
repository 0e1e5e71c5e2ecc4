"""Records in Redis: a hash for each, and one sorted set of their keys for listing."""

from __future__ import annotations

import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any
from urllib.parse import urlsplit

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from ...values.documents import loads
from .records import RecordStore, StateError, Versioned, encode

# The braces keep all keys in one slot, as a script needs behind a cluster's proxy.
_RECORD, _INDEX = "{plasm}:record:", "{plasm}:keys"
_MAX_KEYS = 200
"""How many keys one round trip names."""
_PUT = """
if (redis.call('HGET', KEYS[1], 'version') or '') ~= ARGV[2] then return 0 end
redis.call('ZADD', KEYS[2], 0, ARGV[1])
redis.call('HSET', KEYS[1], 'version', ARGV[3], 'value', ARGV[4])
return 1
"""
_DELETE = """
if (redis.call('HGET', KEYS[1], 'version') or ARGV[2]) ~= ARGV[2] then return 0 end
redis.call('DEL', KEYS[1])
redis.call('ZREM', KEYS[2], ARGV[1])
return 1
"""


class RedisStore(RecordStore):
    def __init__(self, url: str) -> None:
        try:
            parts = urlsplit(url)
            self._name = f"{parts.scheme}://{parts.hostname}:{parts.port or 6379}"
            pool = redis.BlockingConnectionPool.from_url(
                url,
                decode_responses=True,
                protocol=2,
                socket_timeout=30,
                socket_connect_timeout=10,
                socket_keepalive=True,
                # A write that was sent twice would take its own success for a conflict.
                retry=Retry(NoBackoff(), 0),
            )
            pool.connection_class(**pool.connection_kwargs)  # Checks the URL's options.
        except (TypeError, ValueError):
            raise StateError("the Redis URL cannot be read") from None
        self._redis = redis.Redis.from_pool(pool)

    def get(self, key: str) -> Versioned | None:
        return self.get_many([key]).get(key)

    def get_many(self, keys: Sequence[str]) -> dict[str, Versioned]:
        found = {}
        for start in range(0, len(keys), _MAX_KEYS):
            some = keys[start : start + _MAX_KEYS]
            try:
                replies = self._read(some)
            except StateError:  # The server may have dropped an idle connection.
                replies = self._read(some)
            for key, (version, value) in zip(some, replies, strict=True):
                if version is not None:
                    found[key] = Versioned(loads(value), version)
        return found

    def put(self, key: str, value: Any, version: str | None = None) -> str | None:
        new = secrets.token_hex(12)
        try:
            done = self._run(_PUT, key, version or "", new, encode(value))
        except StateError:
            if (now := self.get(key)) is None or now.version != new:
                raise
            done = True  # Only the reply was lost.
        return new if done else None

    def delete(self, key: str, version: str) -> bool:
        return self._run(_DELETE, key, version)

    def discard(self, keys: Sequence[str]) -> None:
        for start in range(0, len(keys), _MAX_KEYS):
            some = keys[start : start + _MAX_KEYS]
            with self._using() as server, server.pipeline() as both:
                both.delete(*(_RECORD + key for key in some))
                both.zrem(_INDEX, *some)
                both.execute()

    def keys(self, prefix: str, limit: int | None = None) -> list[str]:
        span = f"[{prefix}", f"({prefix}~"
        with self._using() as server:
            found = server.zrangebylex(_INDEX, *span, 0, -1 if limit is None else limit)
        return list(map(str, found))

    def compact(self) -> None:
        """Asks the server to rewrite the files that it keeps. A hosted one may refuse."""
        with self._using() as server:
            with suppress(redis.ResponseError):
                if server.info("persistence").get("aof_enabled"):
                    server.bgrewriteaof()
            with suppress(redis.ResponseError):
                if server.config_get("save").get("save"):
                    server.bgsave()

    def close(self) -> None:
        self._redis.close()

    def _read(self, keys: Sequence[str]) -> list[Any]:
        with self._using() as server, server.pipeline(transaction=False) as batch:
            for key in keys:
                batch.hmget(_RECORD + key, ["version", "value"])
            return batch.execute()

    def _run(self, script: str, key: str, *arguments: str) -> bool:
        with self._using() as server:
            return bool(server.eval(script, 2, _RECORD + key, _INDEX, key, *arguments))

    @contextmanager
    def _using(self) -> Iterator[redis.Redis]:
        try:
            yield self._redis
        except redis.RedisError as error:
            raise StateError(f"cannot use {self._name}: {error}") from error

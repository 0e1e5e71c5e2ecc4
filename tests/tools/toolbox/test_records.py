"""Every backend keeps the promises of the compare-and-set interface."""

import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
import redis

from plasmkit.tools.state_paths import state_paths
from plasmkit.tools.store import blob_store
from plasmkit.tools.store.backends import open_store
from plasmkit.tools.store.records import StateError
from plasmkit.values.documents import loads


def only(name):
    return pytest.mark.parametrize("database", [name], indirect=True)


@pytest.fixture
def store(tmp_path, database, monkeypatch):
    monkeypatch.setattr(blob_store, "_RETRY_PAUSES", (0, 0))
    with closing(open_store(state_paths(tmp_path, database))) as store:
        yield store


def test_a_write_needs_the_current_version_and_none_recurs(store):
    assert store.get("a") is None
    first = store.put("a", 1)
    assert store.put("a", 2) is None and store.get("a") == (1, first)
    second = store.put("a", 1, first)
    assert store.put("a", 3, first) is None and store.get("a") == (1, second)
    assert not store.delete("a", first) and store.delete("a", second)
    assert store.delete("a", second) and store.put("a", 4, second) is None
    assert store.get("a") is None and store.put("a", 1) not in (None, first, second)


def test_a_value_comes_back_whole(store):
    value = {"text": "\0\ud800é", "exact": loads("0.1000000000000000000001")}
    store.put("a", value | {"large": 10**30})
    assert store.read("a") == value | {"large": 10**30}


def test_a_number_that_json_lacks_comes_back_as_text(store):
    store.put("a", [float("nan"), float("-inf")])
    assert store.read("a") == ["NaN", "-Infinity"]


@pytest.mark.parametrize(
    "database", ["blob", pytest.param("redis", marks=pytest.mark.live)], indirect=True
)
def test_a_store_in_a_newer_format_is_refused(store, tmp_path, database):
    store.put("version", 3)
    with pytest.raises(StateError, match="a newer plasmkit"):
        open_store(state_paths(tmp_path, database))


def test_keys_are_listed_by_prefix_in_ascii_order(store):
    keys = sorted(
        f"a/{part}" for part in ["b", "B", "_", "-", "0", "b/c", "b-c", "z", "zz"]
    )
    for key in ["a", "a0", "A/b", "b/a", *reversed(keys)]:
        store.put(key, key)
    assert store.keys("a/") == keys and store.keys("a/", 2) == keys[:2]
    assert store.keys("a/_") == ["a/_"]
    store.discard([*keys[1:], "missing"])
    assert store.keys("a/") == keys[:1]
    assert list(store.get_many(["b/a", keys[1], "a"])) == ["b/a", "a"]


def test_concurrent_updates_lose_nothing(store):
    with ThreadPoolExecutor(6) as pool:
        made = pool.map(lambda _: store.update("n", lambda n: (n or 0) + 1), range(18))
        assert sorted(each.value for each in made) == list(range(1, 19))


@only("blob")
def test_blob_takes_one_operation_for_a_read_or_write(store, blob):
    version = store.put("a", 1, store.put("a", 0))
    blob.operations.clear()
    store.put("a", 2, version)
    assert store.read("a") == 2 and blob.operations == {"put": 1, "get": 1}


@only("blob")
def test_blob_finds_out_that_a_write_with_a_lost_reply_was_made(store, blob):
    for count in 1, 2:
        blob.lost_replies = 1
        assert store.update("n", lambda n: (n or 0) + 1).value == count
        assert store.read("n") == count


@only("blob")
@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("is_public", "needs a private store"),
        ("refusing", "403.*BLOB_READ_WRITE_TOKEN"),
        ("ignores_conditions", "ignores conditions"),
    ],
)
def test_a_blob_store_that_is_unfit_is_refused(store, blob, fault, message):
    setattr(blob, fault, True)
    with pytest.raises(StateError, match=message):
        store.put("a", "second", store.put("a", "first"))
    assert not any(b"second" in body for body, _ in blob.objects.values())


@pytest.mark.live
@only("redis")
def test_redis_finds_out_that_a_write_with_a_lost_reply_was_made(store, monkeypatch):
    def lose(*arguments, send=redis.Redis.eval):
        send(*arguments)
        raise redis.TimeoutError("no reply")

    monkeypatch.setattr(redis.Redis, "eval", lose)
    assert store.update("n", lambda n: (n or 0) + 1).value == store.read("n") == 1


def test_an_outage_is_named_without_the_password(tmp_path, blob, monkeypatch):
    monkeypatch.setattr(blob_store, "_RETRY_PAUSES", ())
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        blob.port = port = deaf.getsockname()[1]
        for url in "blob://", f"redis://user:hunter2@127.0.0.1:{port}":
            with (
                pytest.raises(StateError, match="cannot use .*refused") as caught,
                closing(open_store(state_paths(tmp_path, url))) as store,
            ):
                store.put("a", 1)
            assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize("rest", ["127.0.0.1:port", "127.0.0.1?colour=red"])
def test_a_bad_redis_url_is_refused(tmp_path, rest):
    with pytest.raises(StateError, match="URL cannot be read"):
        open_store(state_paths(tmp_path, f"redis://{rest}"))

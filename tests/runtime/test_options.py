"""A client's options, credentials and errors."""

import pickle
from typing import get_args, get_origin, get_type_hints

import httpx2
import pytest

import plasmkit
from plasmkit import (
    ApiError,
    ArgumentError,
    CredentialsError,
    NotFound,
    RateLimited,
    TransportError,
    Unauthorized,
)

HIVE = {"id": 7, "name": "Linden"}
NOW = {"retry-after": "0"}


def test_the_secret_is_given_or_from_the_environment(api, monkeypatch):
    api.reply(HIVE, HIVE, HIVE, HIVE)
    monkeypatch.setenv("PLASM_APIARY_BEARER", "fallback")
    api.client(token=None).hive.get(7)
    monkeypatch.setenv("APIARY_TOKEN", " own\n")
    api.client(token=None).hive.get(7)
    client = api.client(token=iter(["first", "second"]).__next__)
    client.hive.get(7)
    client.hive.get(7)
    sent = [r.headers["authorization"].removeprefix("Bearer ") for r in api.requests]
    assert sent == ["fallback", "own", "first", "second"]


@pytest.mark.parametrize("token", [None, " ", "two\nlines", lambda: None])
def test_an_unusable_secret_sends_nothing(api, token):
    with pytest.raises(CredentialsError) as caught:
        api.client(token=token).hive.get(7)
    assert "lines" not in str(caught.value)
    assert api.requests == []


def test_the_base_url_comes_from_the_environment(api, monkeypatch):
    monkeypatch.setenv("PLASM_APIARY_BASE_URL", "http://127.0.0.1:10/x/")
    api.reply(HIVE).client(base_url=None).hive.get(7)
    assert api.targets == ["GET http://127.0.0.1:10/x/hives/7"]


def test_the_annotations_of_with_options_resolve(apiary):
    changes = get_type_hints(apiary.Client.with_options)["changes"]
    [options] = get_args(changes)
    keywords = get_type_hints(apiary.Client.__init__).keys() - {"return"}
    assert get_type_hints(get_origin(options)).keys() == keywords


def test_with_options_leaves_the_original_alone(api):
    seen = []
    client = api.client(headers={"X-A": "1"})
    api.reply(HIVE, HIVE, HIVE)
    client.hive.get(7)
    other = client.with_options(
        token="b", headers={"X-B": "2"}, on_response=seen.append
    )
    other.hive.get(7)
    other.close()
    client.hive.get(7)
    names = "authorization", "x-a", "x-b"
    assert [[r.headers.get(name) for name in names] for r in api.requests[1:]] == [
        ["Bearer b", "1", "2"],
        ["Bearer sesame-123", "1", None],
    ]
    assert [reply.body for reply in seen] == [HIVE]


@pytest.mark.parametrize(
    "options",
    [
        {"base_url": "git.example/api"},
        {"base_url": "http://127.0.0.1/?key=1"},
        {"timeout": 0},
        {"max_retries": -1},
        {"headers": {"X-A": "b\nc"}},
        {"token": 5},
    ],
)
def test_a_wrong_option_is_named(api, options):
    with pytest.raises(ArgumentError, match=next(iter(options))):
        api.client(**options)


def test_the_callers_http_client_keeps_its_headers_and_stays_open(apiary):
    transport = httpx2.MockTransport(
        lambda request: httpx2.Response(200, json={"login": request.headers["x-who"]})
    )
    http = httpx2.Client(transport=transport, headers={"X-Who": "ada"})
    with apiary.Client(http_client=http, token="t") as client:
        assert client.keeper.get("me").login == "ada"
    assert not http.is_closed
    with pytest.raises(TransportError, match="closed"):
        client.keeper.get("me")


@pytest.mark.parametrize(
    "status, family",
    [(401, Unauthorized), (404, NotFound), (418, ApiError), (429, RateLimited)],
)
def test_errors_carry_the_reply_but_no_secret(api, client, status, family):
    echo = "bad token sesame-123"
    api.reply({"message": echo}, status=status, headers={"X-Echo": echo})
    with pytest.raises(ApiError) as caught:
        client.hive.get(7)
    error = pickle.loads(pickle.dumps(caught.value))
    assert (type(error), error.status) == (family, status)
    assert error.body == {"message": "bad token [redacted]"}
    assert error.headers["x-echo"] == "bad token [redacted]"
    assert str(error).endswith(f"/hives/7 answered {status}: bad token [redacted]")


@pytest.mark.parametrize(
    "method, status, sends",
    [
        ("get", 503, 2),
        ("get", 408, 2),
        ("get", 409, 1),
        ("delete", 503, 1),
        ("delete", 429, 2),
        ("delete", 403, 2),
        ("smoke", 503, 2),
    ],
)
def test_only_what_is_safe_is_sent_again(api, method, status, sends):
    api.reply({}, {}, status=status, headers=NOW)
    with pytest.raises(ApiError):
        getattr(api.client(max_retries=1).hive, method)(7)
    assert len(api.requests) == sends


def test_a_write_is_repeated_only_if_it_never_left(api):
    api.reply(httpx2.ConnectError("refused"), httpx2.ReadError("reset"))
    with pytest.raises(TransportError) as caught:
        api.client(max_retries=5).hive.delete(7)
    assert caught.value.maybe_sent
    assert len(api.requests) == 2


def test_a_long_retry_after_is_left_to_the_caller(api):
    api.reply({}, status=429, headers={"retry-after": "61"})
    with pytest.raises(RateLimited) as caught:
        api.client(max_retries=2).hive.get(7)
    assert caught.value.retry_after == 61


def test_every_public_name_loads_and_no_other():
    assert all(hasattr(plasmkit, name) for name in plasmkit.__all__)
    assert not hasattr(plasmkit, "Operation")

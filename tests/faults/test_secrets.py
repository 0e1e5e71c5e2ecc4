"""A server that echoes secrets gets none into an error, a log line or a `repr`."""

import asyncio
import html
import json
import logging
import pickle
from itertools import count
from urllib.parse import quote

import httpx2
import pytest

from plasmkit import (
    ApiError,
    ArgumentError,
    FieldError,
    PlasmError,
    ProgramError,
    TransportError,
)
from plasmkit import raw as raw_json
from tests.faults.leaks import CLIENT_SECRET, CORE, HEADER_SECRET, TOKEN, shown
from tests.faults.server import head, raw, redirect, reply, reset


def echoes(request):
    """Each way to fail that can quote the request."""
    said = " ".join([request.target, *request.headers.values()])
    data = said.encode()
    return [
        reply({"message": said, said: [said]}, 400, {"X-Echo": said}),
        reply({"error": json.dumps({"request": said})}, 429),
        reply(json.dumps(said).replace("/", r"\/").encode()[:-1], 500),
        reply(f"<p>{html.escape(said)}".encode(), 502),
        reply(f"<p>{said}".encode()),
        reply(quote(said, safe="").encode(), 404),
        raw(b"HTTP/1.1 400 %b\r\n\r\n" % data),
        raw(b'"%b"\r\n\r\n' % data),
        raw(b"HTTP/1.1 200 OK\r\n%b\r\n\r\n" % data),
        raw(head(200, {"Transfer-Encoding": "chunked"}) + data + b"\r\n"),
        redirect(f"mailto:{said}"),
        redirect(f"/v1/{quote(said, safe='')}"[:400]),
        reset,
    ]


@pytest.mark.parametrize("scheme", ["bearer", "header", "query", "oauth"])
def test_no_echo_is_shown(server, connect, records, scheme, pool):
    client = connect(scheme, headers={"X-Tenant": HEADER_SECRET}, max_retries=1)
    server.play(reply({"id": 1}))
    client.parcel.get(1)
    assert repr(server.requests[0]).count(CORE) == 2
    for answer in echoes(server.requests[0]):
        server.answer = lambda _, answer=answer: answer
        with pytest.raises(PlasmError) as caught:
            client.parcel.get(1)
        assert CORE not in shown(caught.value)
    assert records.loggers >= {"plasmkit", "httpx2"}
    assert ("httpcore2.http11" in records.loggers) == (pool == "httpx2")


def test_an_echo_in_a_reply_that_does_not_decode_is_masked(server, connect):
    client = connect(strict=True)
    for body in {TOKEN: 1}, {"id": TOKEN, "results": [{"id": 1, "label": [TOKEN]}]}:
        server.play(reply(body), reply(body))
        for call in lambda: client.parcel.get(1), client.parcel.query().all:
            with pytest.raises(PlasmError, match="redacted") as caught:
                call()
            assert CORE not in shown(caught.value)


def test_a_misfit_that_is_an_echo_is_masked_wherever_it_is_cut(server, connect):
    client = connect(token=f"{CORE}-{CORE}")
    for padding in range(0, 80, 3):
        said = [f"{'x' * padding} {CORE}-{CORE}"]
        server.answer = lambda _, said=said: reply(
            {"id": 1, "label": said, "results": [{"id": 1, "label": said}]}
        )
        rows = client.parcel.get(1), client.parcel.query().first()
        for row in (
            *rows,
            *client.programs.labels(),
            pickle.loads(pickle.dumps(rows[0])),
        ):
            assert raw_json(row)["label"] == said
            assert CORE[:3] not in repr(row)
            for read in lambda row=row: row.label, row.model_dump:
                with pytest.raises(FieldError) as caught:
                    read()
                assert caught.value.value == [f"{'x' * padding} [redacted]"]
                assert CORE[:3] not in shown(pickle.loads(pickle.dumps(caught.value)))


def test_a_row_does_not_keep_the_clients_secrets(server, connect):
    server.play(reply({"id": 1, "label": ["no secret"]}))
    assert CORE.encode() not in pickle.dumps(connect().parcel.get(1))


def test_other_errors_that_quote_a_reply_are_masked_wherever_it_is_cut(server, connect):
    client = connect(token=f"{CORE}-{CORE}")
    for padding in range(50, 200, 4):
        said = f"{'x' * padding} {CORE}-{CORE}"
        rows = {"results": [{"id": said, "label": said}]}
        server.play(reply(rows), reply(rows), reply({said: 1}))
        for kind, call in (
            (ArgumentError, lambda: client.parcel.relabel(label="a")),
            (ProgramError, lambda: client.run("Parcel.aggregate(all=sum(id))")),
            (ProgramError, lambda: client.run("Parcel(1)")),
        ):
            with pytest.raises(kind) as caught:
                call()
            assert CORE[:3] not in shown(caught.value)


def test_the_writes_that_completed_are_masked(server, connect):
    server.play(reply({"id": TOKEN}), reply({}, 400))
    with pytest.raises(ProgramError) as caught:
        connect().run('a = Parcel.create(label="a")\nb = Parcel(1).seal()\na, b')
    assert "[redacted]" in caught.value.completed[0]
    assert CORE not in shown(caught.value)


def test_an_echo_is_masked_after_an_awaited_hook(server, make):
    async def hook(reply):
        pass

    server.play(reply({TOKEN: 1}))
    with pytest.raises(PlasmError, match="redacted"):
        asyncio.run(make("async", on_response=hook).parcel.get(1))


def test_secrets_that_the_client_was_not_handed_as_such(server, issuer, make):
    def refusal(client, said):
        server.answer = lambda request: reply({"message": said(request)}, 400)
        with pytest.raises(ApiError) as caught:
            client.parcel.get(1)
        return caught.value.body["message"]

    with httpx2.Client(auth=("me", "password")) as http:
        client = make("sync", "header", http_client=http)
        assert refusal(client, lambda r: r.headers["authorization"]) == "[redacted]"
    with make("sync", "oauth", headers={"Cookie": f"s={CORE}; a=b"}) as client:
        assert refusal(client, lambda _: CORE) == "[redacted]"
    with make("sync", "oauth") as client:
        refusal(client, lambda _: "")
        copy = client.with_options(timeout=5)
        assert refusal(copy, lambda _: CLIENT_SECRET) == "[redacted]"


@pytest.mark.parametrize(
    "token, said, masked",
    [
        ("k3y", "bad k3y in ak3y", "bad [redacted] in ak3y"),
        ("test", "test: Bearer test", "test: Bearer [redacted]"),
        ("1", "row 1: Bearer 1", "row 1: Bearer [redacted]"),
    ],
)
def test_a_short_secret_is_masked_where_it_is_no_word(
    server, connect, token, said, masked
):
    server.play(reply({"message": said, "code": 1}, 400))
    with pytest.raises(ApiError) as caught:
        connect(token=token).parcel.get(1)
    assert caught.value.body == {"message": masked, "code": 1}


def test_a_version_header_is_no_secret(server, connect):
    headers = {"X-Api-Version": "2022-11-28", "X-Session": HEADER_SECRET}
    server.play(reply({"message": f"2022-11-28 {HEADER_SECRET}"}, 400))
    with pytest.raises(ApiError, match=r"2022-11-28 \[redacted\]$"):
        connect(headers=headers).parcel.get(1)


def test_the_cause_is_kept_without_its_request(connect, nobody):
    with pytest.raises(TransportError) as caught:
        connect("query", base_url=nobody).parcel.get(1)
    assert isinstance(caught.value.__cause__, httpx2.ConnectError)
    assert CORE not in shown(caught.value)


def test_a_short_key_is_masked_in_urls(server, connect, caplog):
    server.answer = lambda request: reply({"message": request.target}, 400)
    with pytest.raises(ApiError, match=r"\?key=\[redacted\]$"):
        connect("query", token="k3y").parcel.get(1)
    assert "parcels/1?key=[redacted]" in caplog.text
    assert "k3y" not in caplog.text


def test_a_secret_is_masked_without_its_prefix(server, connect):
    server.answer = lambda _: reply({"message": f"Unknown token: {CORE}"}, 401)
    for token in f"Bot {CORE}", f'Token token="{CORE}"', f"me:{CORE}":
        with pytest.raises(ApiError, match=r"Unknown token: \[redacted\]"):
            connect("header", token=token).parcel.get(1)


def test_many_tokens_do_not_push_a_secret_out(server, make):
    serial = count()

    def answer(request):
        if request.path.endswith("/1"):
            return reply({"id": 1})
        for _ in range(70):  # While the first call waits.
            client.parcel.get(1)
        return reply(request.headers, 400, {"X-Echo": request.headers["authorization"]})

    server.answer = answer
    headers = {"X-Tenant": HEADER_SECRET}
    client = make("sync", token=lambda: f"{next(serial):04}{CORE}", headers=headers)
    with client, pytest.raises(ApiError) as caught:
        client.parcel.get(2)
    assert caught.value.body["x-tenant"] == "[redacted]"
    assert CORE not in shown(caught.value)


def test_no_repr_or_refused_option_shows_one(server, connect):
    server.answer = lambda _: reply([], 200, {"X-Echo": TOKEN})
    client = connect("query", base_url=server.url.replace("//", f"//me:{CORE}@"))
    rows = client.parcel.query()
    things = [client, client.parcel, rows, list(rows.pages()), client.parcel.seal(1)]
    assert CORE not in repr(things)
    for options in (
        {"headers": {"X-A": f"{CORE}\n"}},
        {"headers": {"X-A": f"{CORE}\udc80"}},
        {"base_url": f"http://me:{CORE}/x@127.0.0.1"},
        {"token": CORE.encode()},
    ):
        with pytest.raises(ArgumentError) as caught:
            connect(**options)
        assert CORE not in shown(caught.value)


def test_the_applications_other_requests_are_logged_as_they_are(server, make, caplog):
    server.answer = lambda _: reply({"id": 1})
    with make("sync", "query") as client:
        client.parcel.get(1)
    logging.getLogger("httpx2").info("GET /?key=public")
    assert caplog.messages[-1] == "GET /?key=public"

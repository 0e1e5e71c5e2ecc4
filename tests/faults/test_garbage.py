"""Whatever a server sends, the caller gets a result or a `PlasmError`."""

import gzip
import json
import random
import sys

import httpx2
import pytest

from plasmkit import ApiError, PlasmError
from tests.faults.server import chunk, head, message, raw, reply

BODY = json.dumps({"id": 1, "results": [{"id": 1, "label": "a"}]}).encode()


def use(parcel):
    """Calls of each kind, with their results and errors used as a program would."""
    for call in (
        lambda: parcel.get(1).model_dump(),
        lambda: parcel.create(label="a").model_dump(),
        lambda: parcel.ring(1).body,
        lambda: [page.next for page in parcel.linked(shelf="a").pages()],
        lambda: [page.next for page in parcel.cursored(shelf="a").pages()],
    ):
        try:
            call()
            yield "result"
        except PlasmError as error:
            str(error).encode()
            yield type(error).__name__


def test_odd_replies(server, connect):
    bodies = [
        b"",
        b"\xff\xfe\x00",
        b"[" * 5000,
        b'{"id": NaN, "results": [{"id": Infinity}], "next": 1e999}',
        b'{"id": %b}' % (b"9" * 5000),
        b'{"id": 1, "message": "\\ud800", "results": [], "next": "\\ud800"}',
        b'{"results": [], "next": {"a": [[]]}}',
        b'{"results": [null, 1, []], "errors": 5, "error": {"message": []}}',
    ]
    headers = [
        {"Content-Encoding": "gzip"},
        {"Content-Encoding": "deflate, br"},
        {"Content-Length": "9" * 5000},
        {"Content-Type": ";;; charset=\xe9"},
        {"Link": "<>; rel=next, <;;;, rel"},
        {"Set-Cookie": "=; expires=Mon, 99 Foo 99999999999 1:1:1; max-age=\xe9"},
        {"Retry-After": "9" * 5000},
        {"Retry-After": "Mon, 1 Jan 9999 23:59:59 -9999999", "Date": "1 Jan 1 0:0"},
    ]
    replies = [
        *(message(body, status) for body in bodies for status in (200, 400)),
        *(message(BODY, status, h) for h in headers for status in (200, 429)),
        *(message(BODY, status) for status in (100, 101, 204, 300, 304, 999, "000")),
    ]
    parcel, seen = connect(max_retries=0).parcel, set()
    for data in replies:
        closing = data.replace(b"\r\n", b"\r\nConnection: close\r\n", 1)
        server.answer = lambda _, data=closing: raw(data)
        seen.update(use(parcel))
    assert seen >= {
        "result",
        "ApiError",
        "DecodeError",
        "RateLimited",
        "TransportError",
    }


def test_mutated_replies(server, connect):
    rng = random.Random(1)
    originals = [
        message(BODY),
        message(
            {"message": "no"}, 429, {"Retry-After": "Sun, 06 Nov 1994 08:49:37 GMT"}
        ),
        message(gzip.compress(BODY, mtime=0), 200, {"Content-Encoding": "gzip"}),
        head(200, {"Transfer-Encoding": "chunked"}) + chunk(BODY) + chunk(b""),
    ]

    def mutated(request):
        data = bytearray(rng.choice(originals))
        for _ in range(rng.randint(1, 2)):
            at = rng.randrange(len(data))
            data[at : at + rng.randrange(3)] = rng.randbytes(rng.randrange(3))
        return raw(bytes(data))

    server.answer = mutated
    parcel = connect(max_retries=0).parcel
    seen = {outcome for _ in range(30) for outcome in use(parcel)}
    assert seen >= {"result", "DecodeError", "TransportError"}


def test_an_error_body_nested_to_the_edge_of_the_stack(server, connect):
    parcel = connect().parcel
    for depth in range(sys.getrecursionlimit() - 90, sys.getrecursionlimit() - 10):
        server.play(reply(b"[" * depth + b"]" * depth, 400))
        with pytest.raises(ApiError):
            parcel.get(1)


def test_deep_replies_where_a_library_has_raised_the_recursion_limit(
    server, connect, high_recursion_limit
):
    parcel = connect(max_retries=0).parcel
    for depth in (990, 1010, 99_900):
        body = b'{"a":' * depth + b"1" + b"}" * depth
        for status, error in ((400, "BadRequest"), (200, "DecodeError")):
            server.clear()
            server.play(*[reply(body, status)] * 5)
            assert error in set(use(parcel))


def test_an_errors_text_is_one_short_printable_line(server, connect):
    server.play(reply({"message": "a\r\nb \x1b[2J" + "c" * 1000}, 400))
    with pytest.raises(ApiError, match="400: a b .\\[2Jc{1,300}$") as caught:
        connect().parcel.get(1)
    assert str(caught.value).isprintable()


@pytest.mark.parametrize("header, status", [("Location", 302), ("Link", 200)])
def test_odd_links(connect, mode, header, status):
    # No socket here: these hosts must never be looked up.
    links = [
        *(
            f"http://{host}/"
            for host in ["[::1", "[x]", "xn--", "xn--a", "a..b", "\xe9 "]
        ),
        *(
            f"http://a.invalid:{port}/"
            for port in ["-1", "0", "65536", "x", "9" * 5000]
        ),
        *[
            "http:",
            "http:x",
            "https:///",
            "//",
            "///",
            ":",
            "\\\\",
            "%",
            "?%",
            "//[",
            "//@",
        ],
        *[
            "file:///a",
            "/" + "a" * 70_000,
            "/\x7f",
            "//℀/",
            "a:b:c",
            "/../..",
            "http:////x",
        ],
    ]

    def answer(request):
        value = link if header == "Location" else f"<{link}>; rel=next"
        return httpx2.Response(status, headers={header: value.encode()}, content=BODY)

    kind = httpx2.Client if mode == "sync" else httpx2.AsyncClient
    http = kind(transport=httpx2.MockTransport(answer))
    rows = connect(http_client=http, max_retries=0).parcel.linked(shelf="a")
    for link in links:  # noqa: B007
        with pytest.raises(PlasmError):
            rows.all()

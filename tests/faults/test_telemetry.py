"""Log lines and spans."""

import asyncio
import re

import pytest
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from tests.faults.leaks import CORE
from tests.faults.server import raw, redirect, reply, reset, stall

OK = reply({"id": 1})


@pytest.fixture
def spans(monkeypatch):
    """Gives the spans that have ended."""
    exporter, provider = InMemorySpanExporter(), TracerProvider(shutdown_on_exit=False)
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    # `set_tracer_provider` works only once in a process.
    monkeypatch.setattr(trace, "_TRACER_PROVIDER", provider)
    return exporter.get_finished_spans


def test_each_request_and_retry_is_logged(server, connect, caplog):
    server.play(reply({}, 503, {"Retry-After": 2}), reset, reply([]))
    connect("query").parcel.cursored(shelf="private").all()
    ours = [r for r in caplog.records if r.name == "plasmkit"]
    request = f"parcel_cursored: GET {server.url}/v1/cursored"
    expected = [
        f"DEBUG {request} -> 503",
        "INFO parcel_cursored: retry 1 in 2.00 s, after 503",
        rf"DEBUG {request} -> \w+Error",
        rf"INFO parcel_cursored: retry 2 in 0.\d\d s, after {request} failed: .*",
        f"DEBUG {request} -> 200",
    ]
    for record, pattern in zip(ours, expected, strict=True):
        assert re.fullmatch(pattern, f"{record.levelname} {record.getMessage()}")


def test_each_request_is_a_client_span(server, connect, spans):
    server.play(reply({}, 503), raw(b"junk\r\n\r\n"), redirect("/v1/moved"), OK)
    connect("query").parcel.get(1)
    assert [
        (
            s.attributes["http.request.resend_count"],
            s.attributes.get("error.type"),
            s.status.is_ok,
        )
        for s in spans()
    ] == [
        (0, "503", False),
        (1, "RemoteProtocolError", False),
        (2, None, True),
        (3, None, True),
    ]
    last = spans()[-1]
    assert (last.name, last.kind) == ("parcel_get", trace.SpanKind.CLIENT)
    assert dict(last.attributes) == {
        "plasmkit.capability": "parcel_get",
        "http.request.method": "GET",
        "http.request.resend_count": 3,
        "http.response.status_code": 200,
        "url.full": f"{server.url}/v1/moved",
        "server.address": "127.0.0.1",
        "server.port": server.port,
    }
    assert not any(CORE in span.to_json() for span in spans())


def test_spans_have_the_callers_as_parent_even_in_hydration(server, make, mode, spans):
    server.play(reply([{"id": n} for n in range(8)]))
    server.answer = lambda request: reply({"id": int(request.path[-1])})
    with trace.get_tracer("test").start_as_current_span("caller") as caller:
        client = make(mode, "oauth")
        rows = client.parcel.query().hydrated().all()
        assert len(rows if mode == "sync" else asyncio.run(rows)) == 8
    *ours, _ = spans()
    assert [s.name for s in ours] == [
        "OAuth token",
        "parcel_query",
        *["parcel_get"] * 8,
    ]
    assert {s.parent.span_id for s in ours} == {caller.get_span_context().span_id}
    assert not any(CORE in span.to_json() for span in ours)


def test_a_cancelled_request_ends_its_span(server, make, spans):
    server.answer = lambda _: stall

    async def main():
        async with make("async") as client:
            call = asyncio.create_task(client.parcel.query().all())
            await asyncio.to_thread(server.open_connections, 1)
            call.cancel()
            await asyncio.wait([call])
            return [span.attributes["error.type"] for span in spans()]

    assert asyncio.run(main()) == ["CancelledError"]

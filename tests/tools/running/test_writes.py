"""Dry runs, and the account that a run gives of its writes."""

from datetime import UTC, datetime
from unittest.mock import Mock

import httpx2
import pytest

from plasmkit import ArgumentError, ProgramError
from plasmkit.lang.compiler import compile_program
from plasmkit.lang.scope import Scope, Symbols
from plasmkit.tools.connections import ApiConnections
from plasmkit.tools.execution import run_plan

FAN_OUT = "few = Sack.limit(3)\ndone = few => Sack(_.id).delete()\ndone"


def test_a_dry_run_describes_and_sends_nothing(mill):
    found = mill.dry(FAN_OUT)
    assert found.text.splitlines()[:4] == [
        "```text",
        "plan review · 3 steps, with 1 read and 1 write · returns done",
        "targets of sack_delete on line 2: not read, as this is a dry run",
        "",
    ]
    assert found.text.splitlines()[-2].endswith("(write on line 2)")
    assert "DELETE http://127.0.0.1:9/v1/sacks/{id} (once for each row" in found.review
    assert (
        f'name = "{"n" * 99}"' in mill.dry(f'Sack(1).update(name="{"n" * 99}")').review
    )
    assert not mill.requests


@pytest.mark.parametrize(
    ("program", "verdict"),
    [
        ("Sack(1)", "ok"),
        ("Sack.limit(5)[id]", "ok"),
        ("Sack(1).delete()", "ok"),
        ("Sack", "ok"),
        ("Sack.aggregate(n=count)", "ok"),
        ("Sack.limit(2).batch.limit(2)[id]", "ok"),
        ("Sack.limit(1) => _.delete()", "ok"),
        ("Sack.limit(2) => _.delete()", "review"),
    ],
)
def test_verdicts(mill, program, verdict):
    assert mill.dry(program).text.startswith(f"```text\nplan {verdict} ")


def test_a_long_value_hides_no_other_from_the_person(mill):
    name = "n" * 9000
    assert '(9000 chars)"}' in mill.dry(f'Sack.create(name="{name}")').review.replace(
        "9,000", "9000"
    )
    aimed = f'Sack.filter{{name="{"n" * 60}end"}} => Sack(_.id).delete()'
    assert 'nend"' in mill.dry(aimed).review


def test_the_review_has_each_known_request_whole(mill):
    long = "n" * 500
    rows = f'rows = [{{n: "{long}"}}, {{n: "sesame-123"}}]'
    review = mill.dry(f"{rows}\nrows => Sack.create(name=_.n)").review
    assert review.count("POST http://127.0.0.1:9/v1/sacks\n") == 2
    assert f'{{"name":"{long}"}}' in review and "sesame" not in review


def test_a_request_that_cannot_be_built_fails_the_dry_run(mill):
    with pytest.raises(ProgramError):
        mill.dry("rows = [{n: 1}, {n: null}]\nrows => Sack(_.n).delete()")


def test_a_long_plan_is_cut_but_shows_its_write(mill):
    reads = "".join(f"sack_number_{n} = Sack({n})\n" for n in range(900))
    text = mill.dry(f"{reads}Sack(1).delete()").text
    assert len(text) <= 11_700 and "delete" in text and "of which 0 write" in text


def test_the_journal_is_told_around_each_write(mill):
    assert "## done (3 calls succeeded)" in mill.run(FAN_OUT).text
    assert [kind for kind, _ in mill.events] == ["starting", "sent", "finished"] * 3


@pytest.mark.parametrize(
    ("reply", "fate"),
    [
        (httpx2.Response(404), "failed"),
        (httpx2.Response(429), "failed"),
        (httpx2.ConnectError("refused"), "failed"),
        (httpx2.Response(503), "unknown"),
        (httpx2.ReadTimeout("slow"), "unknown"),
        (httpx2.Response(200, content=b"<html>"), "unknown"),
    ],
)
def test_a_failed_run_tells_each_fate(mill, reply, fate):
    mill.replies["DELETE /sacks/2"] = [reply]
    outcome = mill.run(FAN_OUT)
    second = "sack_delete('2') on line 2, call 2 of 3"
    assert not outcome.ok and mill.events[-1] == (fate, second)
    assert f"call 1 of 3\n{fate}: {second}\n```" in outcome.text
    assert "DELETE /sacks/3" not in mill.requests


def test_a_refusal_after_a_doubtful_attempt_is_unknown(mill):
    mill.options["max_retries"] = 1
    first = httpx2.Response(500, headers={"Retry-After": "0"})
    mill.replies["POST /sacks/1/tie"] = [first, httpx2.Response(404)]
    mill.run("Sack(1).tie()")
    assert [kind for kind, _ in mill.events] == ["starting", "unknown"]


def test_a_failed_preflight_is_no_write(mill):
    mill.replies["GET /sacks/1"] = [httpx2.Response(500)]
    assert mill.run('Sack(1).update(name="x")').text.endswith("No write was sent.")
    assert not mill.events


def test_nothing_is_sent_if_the_journal_refuses(mill):
    mill.starting = lambda description: 1 / 0
    with pytest.raises(ZeroDivisionError):
        mill.run("Sack(1).delete()")
    assert not mill.requests


def test_missing_credentials_name_the_variable(mill):
    del mill.options["token"]
    text = mill.run("Sack(1).delete()").text
    assert "set MILL_TOKEN" in text and "token=" not in text
    assert not mill.requests and not mill.events


def test_a_stand_in_answers_when_asked_to(mill, monkeypatch):
    monkeypatch.setenv("PLASM_AGENT_MOCK_HTTP", "true")
    del mill.options["token"]
    outcome = mill.run('Sack, Sack.create(name="rye")')
    assert outcome.results[0]["rows"] and "made up" in outcome.text
    assert not mill.requests


@pytest.mark.parametrize("options", [{"mil": {}}, {"mill": {"tokn": "x"}}, {"mill": 1}])
def test_wrong_options_are_refused(mill_catalog, options):
    with pytest.raises(ArgumentError, match="options: "):
        ApiConnections({"mill": mill_catalog}, options)


def test_each_catalog_has_its_own_client_and_secret(mill_catalog):
    seen = []

    def options(name):
        def answer(request):
            seen.append((name, request.headers["authorization"]))
            return httpx2.Response(204)

        http = httpx2.Client(transport=httpx2.MockTransport(answer))
        return {"token": name, "http_client": http}

    catalogs = {id: mill_catalog | {"id": id} for id in "ab"}
    symbols = Symbols({"e1": ("a", "Sack"), "e2": ("b", "Sack")})
    program = "x = e1(1).delete()\ne2(1).delete()"
    plan = compile_program(program, Scope(catalogs.values(), symbols))
    apis = ApiConnections(catalogs, {id: options(id) for id in catalogs})
    assert run_plan(plan, apis, datetime.now(UTC), Mock(), Mock()).ok
    assert seen == [("a", "Bearer a"), ("b", "Bearer b")]

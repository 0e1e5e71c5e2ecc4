"""Connect tokens, through Vercel's own package and a stand-in for its service."""

import json
import sys
from contextlib import ExitStack

import pytest

from plasmkit import CredentialsError, PlasmError
from plasmkit.agent.project.archives import open_archives
from plasmkit.agent.project.clients import client_options
from plasmkit.agent.project.roots import Roots
from plasmkit.catalog.compiler import load
from plasmkit.catalog.sources import find
from plasmkit.tools import Toolbox
from tests.support import stores
from tests.support.chat_server import chat_server
from tests.support.hives import hives_api, write_hives
from tests.support.hosting import serving, write_project
from tests.support.loopback import loopback
from tests.support.project import edit, tree
from tests.support.tools import Talk, seeds

READ, WRITE = 'Hive("h1")', 'Hive("h1").m1()'


@pytest.fixture(autouse=True)
def vercel(monkeypatch, tmp_path):
    monkeypatch.chdir(
        tmp_path
    )  # Not in a linked project, whose token would be renewed.
    monkeypatch.setenv("PLASM_CONNECTOR_HIVES", "bees/main")
    with stores.vercel(monkeypatch) as service:
        yield service


@pytest.fixture
def api():
    with loopback(hives_api) as server:
        yield server


@pytest.fixture
def as_user(monkeypatch):
    monkeypatch.setenv("PLASM_CONNECT_SUBJECT_TYPE", "user")
    monkeypatch.setenv("PLASM_CONNECT_USER_ID", "u1")


@pytest.fixture
def start(tmp_path, api):
    with ExitStack() as stack:

        def start(*ids):
            folders = {id: write_hives(tmp_path / "apis", api.url, id) for id in ids}
            options = {id: client_options(compiled(at)) for id, at in folders.items()}
            tools = Toolbox(folders.values(), state=tmp_path / "state", options=options)
            stack.enter_context(tools)
            tools._archives = open_archives(Roots(tmp_path, tmp_path / "agent"))
            return [Talk(tools, "Hive", api=id, intent=id) for id in ids]

        yield start


def compiled(folder):
    return load(*find([folder]))[0]


def sent(api):
    return [request.headers["Authorization"] for request in api.seen]


def test_a_token_is_fetched_once_when_a_run_needs_it(start, api, vercel, tmp_path):
    [talk] = start("hives")
    plan = talk.plan(READ)
    assert vercel.asked == []
    results = talk.run(plan), talk.run(plan)
    assert vercel.asked == [("bees/main", {"type": "app"})]
    assert sent(api) == ["Bearer minted-for-bees-main"] * 2
    assert "minted" not in f"{results} {tree(tmp_path / 'agent')}"


def test_each_token_goes_to_its_own_catalog(start, api, monkeypatch):
    monkeypatch.setenv("PLASM_CONNECTOR_WASPS", "wasps/main")
    results = [
        talk.run(talk.plan(f'e{number}("h1")'))
        for number, talk in enumerate(start("hives", "wasps", "ants"), 1)
    ]
    assert sent(api) == ["Bearer minted-for-bees-main", "Bearer minted-for-wasps-main"]
    assert "ANTS_KEY" in results[2].text


@pytest.mark.parametrize("variable", ["HIVES_KEY", "PLASM_HIVES_BEARER"])
def test_a_secret_of_its_own_wins(start, api, vercel, monkeypatch, variable):
    monkeypatch.setenv(variable, "its-own-secret")
    [talk] = start("hives")
    talk.run(talk.plan(READ))
    assert (sent(api), vercel.asked) == (["Bearer its-own-secret"], [])


@pytest.mark.parametrize(
    ("program", "code"),
    [
        (READ, "user_authorization_required"),
        (READ, "invalid_grant"),
        (WRITE, "no_token"),
    ],
)
def test_missing_consent_is_a_fact(
    as_user, start, api, vercel, tmp_path, program, code
):
    vercel.refusals["bees/main"] = code
    [talk] = start("hives")
    plan = talk.plan(program)
    for result in talk.run(plan), talk.run(plan):
        assert result.is_error and "has not authorized hives" in result.text
        assert result.facts["authorization_catalog"] == "hives"
        assert result.facts["authorization_url"] == stores.CONSENT
        assert stores.CONSENT not in f"{result.text} {tree(tmp_path / 'agent')}"
        assert "unknown" not in result.text.lower()
    assert api.seen == []
    vercel.refusals.clear()
    result = talk.run(talk.plan(program))
    assert not result.is_error and "authorization_url" not in result.facts
    assert vercel.asked[-1] == ("bees/main", {"type": "user", "id": "u1"})


def test_missing_consent_after_a_write_is_still_a_fact(
    as_user, start, api, vercel, monkeypatch
):
    monkeypatch.setenv("WASPS_KEY", "its-own-secret")
    vercel.refusals["bees/main"] = "user_authorization_required"
    talk, _ = start("wasps", "hives")
    talk.call("plasm_context", intent="wasps", seeds=seeds("Hive", api="hives"))
    result = talk.run(talk.plan('a = e1("h1").m1()\nb = e2("h1").m3()\na, b'))
    assert sent(api) == ["Bearer its-own-secret"]
    assert result.facts["authorization_catalog"] == "hives"


def test_mocked_http_asks_for_no_token(start, api, vercel, monkeypatch):
    monkeypatch.setenv("PLASM_AGENT_MOCK_HTTP", "1")
    monkeypatch.setitem(sys.modules, "vercel.connect", None)
    [talk] = start("hives")
    assert not talk.run(talk.plan(READ)).is_error
    assert api.seen == vercel.asked == []


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("connector_installation_required", "not installed"),
        ("not_found", "code=not_found"),
        ("no_token", "code=no_token"),
        (None, "VERCEL_OIDC_TOKEN is missing"),
    ],
)
def test_other_failures_name_their_cause(start, vercel, monkeypatch, code, message):
    vercel.refusals["bees/main"] = code
    if code is None:
        monkeypatch.delenv("VERCEL_OIDC_TOKEN")
    [talk] = start("hives")
    result = talk.run(talk.plan(READ))
    assert result.is_error and message in result.text and "bees/main" in result.text
    assert "authorization_url" not in result.facts


@pytest.mark.parametrize(
    ("subject", "message"), [("bot", "`app` or `user`"), ("user", "USER_ID")]
)
def test_a_wrong_subject_is_refused(start, monkeypatch, subject, message):
    monkeypatch.setenv("PLASM_CONNECT_SUBJECT_TYPE", subject)
    with pytest.raises(PlasmError, match=message):
        start("hives")


def test_a_catalog_without_auth_cannot_use_a_connector(tmp_path, api):
    folder = write_hives(tmp_path, api.url)
    edit(folder / "domain.yaml", "auth:", "# auth:")
    with pytest.raises(PlasmError, match="PLASM_CONNECTOR_HIVES.*no `auth`"):
        client_options(compiled(folder))


@pytest.mark.parametrize("missing", ["vercel", "vercel.connect"])
def test_the_missing_extra_is_named(start, monkeypatch, missing):
    monkeypatch.setitem(sys.modules, missing, None)
    with pytest.raises(PlasmError, match=r"plasmkit\[vercel\]"):
        start("hives")


def test_blob_names_the_missing_extra_or_credentials(tmp_path, monkeypatch):
    roots = Roots(tmp_path, tmp_path / "agent")
    monkeypatch.setenv("PLASM_ARCHIVE_BACKEND", "vercel")
    monkeypatch.delenv("BLOB_STORE_ID")
    with pytest.raises(PlasmError, match="set BLOB_READ_WRITE_TOKEN"):
        open_archives(roots).list("runs", "t")
    monkeypatch.setitem(sys.modules, "vercel.blob", None)
    with pytest.raises(PlasmError, match=r"plasmkit\[vercel\]"):
        open_archives(roots)


@pytest.mark.live
def test_the_stream_asks_for_consent(as_user, vercel, api, tmp_path, monkeypatch):
    def model(request):
        told = [m["content"] for m in request["messages"] if m["role"] == "tool"]
        if not told:
            return "plasm_context", {"intent": "x", "seeds": seeds("Hive", api="hives")}
        session = {"logical_session_ref": told[0].split("`")[1]}
        return [
            ("plasm", {**session, "program": READ}),
            "Please open the link.",
        ][len(told) - 1]

    vercel.refusals["bees/main"] = "user_authorization_required"
    write_hives(write_project(tmp_path) / "agent/catalogs", api.url)
    monkeypatch.setenv("PLASM_ARCHIVE_BACKEND", "vercel")
    with chat_server(model) as chat:
        monkeypatch.setenv("OPENAI_BASE_URL", chat.url)
        monkeypatch.setenv("OPENAI_API_KEY", "dummy")
        with serving(tmp_path) as caller:
            events = caller.events(caller.say("Look at h1.", wait=True).json())
    [asked] = [each for each in events if each["type"] == "authorization.required"]
    assert (asked["catalog"], asked["url"]) == ("hives", stores.CONSENT)
    assert events[-1]["type"] == "turn:finish" and api.seen == []
    assert stores.CONSENT not in json.dumps([body for *_, body in chat.seen])
    kinds = sorted(key.split("/")[2] for key in vercel.objects)
    assert kinds == ["plans", "runs", "traces"]


@pytest.mark.live
@pytest.mark.anyio
async def test_a_handlers_client_uses_the_connector(as_user, vercel, api, tmp_path):
    from plasmkit.agent.project.loading import load_project
    from plasmkit.agent.project.startup import open_agent

    write_hives(write_project(tmp_path) / "agent/catalogs", api.url)
    project = load_project(Roots(tmp_path, tmp_path / "agent"), build=True)
    vercel.refusals["bees/main"] = "user_authorization_required"
    async with await open_agent(project) as agent:
        hives = agent.context.stubs["hives"].hive
        with pytest.raises(CredentialsError) as raised:
            hives.get("h1")
        assert raised.value.url == stores.CONSENT
        vercel.refusals.clear()
        assert hives.get("h1").tag == "h1"
    assert sent(api) == ["Bearer minted-for-bees-main"]

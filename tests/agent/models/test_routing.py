import pytest
from pydantic_ai.providers.openai_compatible import OpenAICompatibleProvider

from plasmkit.agent import AgentRuntime, ModelManager
from tests.support.agents import only, talk
from tests.support.chat_server import chat_server
from tests.support.loopback import self_signed

pytestmark = pytest.mark.anyio
KEY = "key-of-this-test"


@pytest.fixture
def server(monkeypatch):
    with chat_server(lambda request: "Hello.") as server:
        yield server


async def turn(folder, model, **options):
    async with AgentRuntime(
        folder, error_handler=lambda *_: None, **options
    ) as runtime:
        agent = runtime.create_agent("a", default_model=model)
        return await talk(agent.create_session(title="t"), "Hi")


async def test_a_compatible_server_streams_and_calls_tools(
    server, tmp_path, monkeypatch
):
    def respond(request):
        last = request["messages"][-1]
        return f"It is\n{last['content']}." if last["role"] == "tool" else ("clock", {})

    server.respond = respond
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    log = await turn(tmp_path, "openai/org/small", tools={"clock": lambda: "noon"})
    assert [e.content for e in only(log, "text-delta")] == ["It is\n", "noon."]
    assert (log[-1].input_tokens, log[-1].output_tokens) == (14, 6)
    assert server.seen[0][2]["model"] == "org/small"


@pytest.mark.parametrize(
    "variable",
    ["AI_GATEWAY_API_KEY", "AI_API_GATEWAY_KEY", "AI_GATEWAY_KEY", "VERCEL_OIDC_TOKEN"],
)
async def test_the_gateway_takes_any_provider(server, tmp_path, monkeypatch, variable):
    monkeypatch.setenv("AI_GATEWAY_BASE_URL", server.url)
    monkeypatch.setenv("OPENAI_ORG_ID", "private")
    monkeypatch.setenv(variable, KEY)
    assert (await turn(tmp_path, "anthropic/claude"))[-1].content == "Hello."
    [(_, headers, request)] = server.seen
    assert (headers["Authorization"], request["model"]) == (
        f"Bearer {KEY}",
        "anthropic/claude",
    )
    assert "private" not in str(headers)


async def test_anthropic_gets_its_own_key_which_no_error_shows(
    server, tmp_path, monkeypatch
):
    server.respond = lambda request: 401
    monkeypatch.setenv("ANTHROPIC_BASE_URL", server.url.removesuffix("/v1"))
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    [failure] = only(await turn(tmp_path, "anthropic/claude"), "error")
    [(path, headers, _)] = server.seen
    assert path.startswith("/v1/messages") and KEY in str(headers)
    assert "401" in failure.content and KEY not in failure.content


@pytest.mark.parametrize(
    "model, advice",
    [
        ("anthropic/claude", "ANTHROPIC_API_KEY"),
        ("openai/gpt", "OPENAI_API_KEY"),
        ("vercel/openai/gpt", "AI_GATEWAY_API_KEY"),
        ("other/model", "AI_GATEWAY_API_KEY"),
        ("openai:gpt", "openai/gpt"),
        ("gpt", "provider/name"),
        ("local/small", "ModelManager"),
    ],
)
async def test_what_is_missing_is_named(tmp_path, model, advice):
    assert advice in only(await turn(tmp_path, model), "error")[0].content


async def test_every_given_provider_is_used(server, tmp_path):
    def provider(name):
        return OpenAICompatibleProvider(name, base_url=server.url, api_key=name)

    await turn(tmp_path, "second/x", providers=[provider("first"), provider("second")])
    await turn(tmp_path, "bare", providers=[provider("only")])
    sent = [
        (headers["Authorization"], body["model"]) for _, headers, body in server.seen
    ]
    assert sent == [("Bearer second", "x"), ("Bearer only", "bare")]


async def test_the_manager_lists_models_and_checks_access(
    server, tmp_path, monkeypatch
):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    async with ModelManager(tmp_path) as manager:
        assert await manager.list_models("openai") == ["openai/large", "openai/small"]
        assert await manager.check_access("openai/small")
        server.respond = lambda request: 401
        refused = await manager.check_access("openai/small")
        assert not refused and "key was refused" in refused.reason
        assert KEY not in refused.reason
        assert "ANTHROPIC_API_KEY" in (await manager.check_access("anthropic/x")).reason


@pytest.mark.live
async def test_a_local_servers_certificate_can_be_trusted(tmp_path, monkeypatch):
    tls, cert = self_signed(tmp_path)
    monkeypatch.setattr("plasmkit.agent.models.requests.FIRST_DELAY", 0.001)
    with chat_server(lambda request: "Hello.", tls=tls) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        await turn(tmp_path, "openai/any")
        assert server.seen == []
        monkeypatch.setenv("SSL_CERT_FILE", str(cert))
        await turn(tmp_path, "openai/any")
        assert server.seen


async def test_plain_http_needs_no_certificates(server, tmp_path, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "missing.pem"))
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    assert (await turn(tmp_path, "openai/any"))[-1].content == "Hello."

"""The official client, the real command and a real Gitea."""

import contextlib
import os

import httpx2
import pytest
from mcp import types

from tests.support.gitea import ADMIN, start_gitea
from tests.support.tools import BOOKSHOP
from tests.tools.mcp.clients import in_process, over_http, over_stdio, planned, said

pytestmark = [pytest.mark.live, pytest.mark.anyio]


@pytest.fixture(scope="module")
def gitea():
    with start_gitea() as server:
        yield server


@pytest.mark.parametrize("transport", ["stdio", "http"])
async def test_from_discovery_to_a_write_across_a_restart(
    gitea, project, state, transport
):
    (project.root / "tokens").write_text("sesame: north\n")
    words = BOOKSHOP.with_name("gitea"), "--state", state, "--base-url", gitea.api_url
    env, questions = {"GITEA_TOKEN": gitea.token}, []

    async def accept(context, params):
        questions.append(params.message)
        return types.ElicitResult(action="accept")

    @contextlib.asynccontextmanager
    async def new_server(*more, **options):
        if transport == "stdio":
            async with over_stdio(*words, *more, env=env, **options) as client:
                yield client
            return
        more += "--tokens", "tokens"
        with in_process(project, *words, *more, env=os.environ | env) as url:
            async with over_http(url, "sesame", **options) as client:
                yield client

    def status():
        url = f"{gitea.api_url}/repos/{ADMIN}/over-{transport}"
        return httpx2.get(url, trust_env=False).status_code

    async with new_server(mode="legacy") as client:
        found = await said(
            client, "discover_capabilities", intent="create a repository"
        )
        rows = [line.split("\t") for line in found.split("\n") if "\t" in line]
        api, entity, *_ = rows[1]
        program = f'{entity}.create(name="over-{transport}")'
        run = await planned(client, program, entity, api=api)
    assert status() == 404

    async with new_server("--confirm-writes", elicitation_callback=accept) as client:
        result = await said(client, "plasm_run", **run)
        # Gitea would refuse a second repository of that name.
        assert await said(client, "plasm_run", **run) == result
    assert f"{ADMIN}/over-{transport}" in result
    assert status() == 200
    assert [f"over-{transport}" in question for question in questions] == [True]

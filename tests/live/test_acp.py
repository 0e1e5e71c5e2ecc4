"""An editor runs examples/triage to an approved write on a real Gitea."""

import shutil

import pytest

from generated.gitea import Client
from tests.cli.project.models import model, run_program
from tests.support.editor import editing
from tests.support.gitea import ADMIN
from tests.support.pages import ROOT
from tests.support.project import PLASMKIT

pytestmark = [pytest.mark.live, pytest.mark.anyio]
PLACE = {"owner": ADMIN, "repo": "edited"}
PROGRAM = f'Issue(owner="{ADMIN}", repo="edited", number=1).add-labels(labels=["bug"])'
PLUGS = """
version: 1
setup:
  - {use: preamble, with: {text: Be careful.}}
  - {use: policy, with: {rules: [{kind: delete, answer: deny}]}}
  - {use: redactor, with: {env: [GITEA_TOKEN]}}
"""


async def test_a_write_is_made_only_once_it_is_approved(tmp_path, gitea_server):
    skipped = shutil.ignore_patterns(".env", ".env.local", ".plasm", "generated")
    root = shutil.copytree(ROOT / "examples/triage", tmp_path / "t", ignore=skipped)
    shutil.copytree(ROOT / "generated/gitea", root / "agent/generated/gitea")
    (root / "agent/plugs.yml").write_text(PLUGS)
    url, token = gitea_server.api_url, gitea_server.token
    access = {"PLASM_GITEA_BASE_URL": url, "GITEA_TOKEN": token}
    with (
        Client(base_url=url, token=token) as gitea,
        model(lambda request: run_program(request, "gitea", "Issue", PROGRAM)) as llm,
    ):
        gitea.repository.create(name=PLACE["repo"])
        gitea.label.create(**PLACE, name="bug", color="#ff0000")
        issue = gitea.issue.create(**PLACE, title="It crashes")
        async with editing(root, *PLASMKIT, "acp", **access) as editor:
            for option, labels in ("reject", []), ("allow", ["bug"]):

                async def choose(call, option=option):
                    assert not list(gitea.issue.labels(issue))
                    return option

                editor.choose = choose
                session = await editor.open(root)
                assert await editor.say(session, f"Triage with {token}") == "end_turn"
                assert [each.name for each in gitea.issue.labels(issue)] == labels
        assert len(editor.asked) == 2
        said = llm.seen[-1][2]["messages"]
        assert "Be careful.\n\nTriage with [REDACTED]" in [m["content"] for m in said]

import base64
import json
import os
import shutil
import tomllib
from datetime import UTC, datetime
from importlib import metadata
from unittest import mock

import pytest
from croniter import croniter
from starlette.testclient import TestClient

from plasmkit import PlasmError
from plasmkit.agent.project.loading import load_project
from plasmkit.agent.project.roots import find_roots
from plasmkit.host.vercel import build
from plasmkit.host.vercel.config import vercel_cron
from plasmkit.host.vercel.function import VercelFunction
from plasmkit.host.vercel.requirements import pyproject
from tests.support.hosting import write_project
from tests.support.project import Project, edit, stamps, tree

SECRET = "sk-a-secret-of-some-length"
SCHEDULE = """
from plasmkit.agent import define_schedule
schedule = define_schedule(name="day: one", cron="{}", handler=lambda ctx: None)
"""


@pytest.fixture(autouse=True)
def _own_environment():
    with mock.patch.dict(os.environ):
        yield


@pytest.fixture
def agent(project, monkeypatch):
    """Its builds copy one folder of plasmkit and no library's pin, which is quicker."""
    whole, package = build._walk, build.Path(build.__file__).parents[2]

    def walk(folder, *rest):
        return whole(folder / "ir" if folder == package else folder, *rest)

    monkeypatch.setattr(build, "_walk", walk)
    monkeypatch.setattr("plasmkit.host.vercel.requirements._pins", lambda needed: [])
    write_project(project.root, {"schedules/day.py": SCHEDULE.format("0 8 * * mon")})
    project.out = project.root / "dist/vercel"
    return project


def write(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(
            content if isinstance(content, str) else json.dumps(content)
        )


def function(**settings):
    return {"vercel.json": {"functions": {"app.py": settings}}}


def test_the_output_holds_the_agent_and_nothing_private(agent, monkeypatch):
    agent.catalog(folder="agent/catalogs")
    private = [
        "agent/.plasm/state.db",
        "agent/tokens.yml",
        "agent/callers.yml",
        "agent/catalogs/tokens.yml",
        "agent/skills/a/client.pem",
        "agent/data/prod.env",
        "notes.md",
    ]
    skill = "---\nname: a\ndescription: A skill.\n---\nText"
    wanted = {"agent/skills/a/SKILL.md": skill, "agent/skills/a/table.csv": "1"}
    wanted |= {"agent/data/prices.json": "{}", "shared/rates.csv": "2"}
    write(
        agent.root,
        dict.fromkeys([*private, ".env", "agent/.env.local"], f"A_KEY={SECRET}"),
    )
    write(agent.root, wanted | function(includeFiles=["agent/data/**", "shared/*.csv"]))
    (agent.root / "agent/linked.md").symlink_to(agent.root / ".env")

    notes = agent.build("--vercel").err
    files = tree(agent.out)
    assert all(SECRET.encode() not in content for content in files.values())
    assert {*wanted, "agent/generated/hives/_ir/hive.json"} <= files.keys()
    assert "plasmkit/ir/catalog.py" in files
    assert "agent/callers.yml is not deployed" in notes and "A_KEY" in notes
    assert json.loads(files["vercel.json"])["crons"] == [
        {"path": "/internal/cron/day%3A%20one", "schedule": "0 8 * * 1"}
    ]

    compiled = load_project(find_roots(agent.root)).catalogs
    with mock.patch("plasmkit.catalog.compiler.load", side_effect=AssertionError):
        assert load_project(find_roots(agent.out)).catalogs == compiled
    edit(agent.out / "agent/catalogs/hives/domain.yaml", "A box.", "A skep.")
    assert "A skep." in str(load_project(find_roots(agent.out)).catalogs)


def test_a_rebuild_changes_only_what_differs(agent):
    write(agent.root, {".vercel/project.json": {"projectId": "one"}})
    assert agent.run("build", "--vercel", "--check").status == 1
    assert not agent.out.exists()
    agent.build("--vercel")
    before = stamps(agent.out)
    assert "up to date" in agent.build("--vercel").out
    assert agent.build("--vercel", "--check") and stamps(agent.out) == before
    agent.build("--vercel", "--out", "elsewhere")
    assert tree(agent.root / "elsewhere") == tree(agent.out)

    write(agent.out, {"uv.lock": "", ".vercel/project.json": "two"})
    write(agent.root, {"requirements.txt": "tomlkit"})
    shutil.rmtree(agent.root / "agent/schedules")
    assert "plasmkit build --vercel" in agent.run("build", "--vercel", "--check").out
    agent.build("--vercel")
    files = tree(agent.out)
    assert not {"agent/schedules/day.py", "uv.lock"} & files.keys()
    assert files[".vercel/project.json"] == b"two"


def test_your_own_settings_are_merged_and_never_overwritten(agent):
    cron = {"path": "/mine", "schedule": "0 0 * * *"}
    own = function(maxDuration=60)["vercel.json"] | {
        "regions": ["fra1"],
        "crons": [cron],
    }
    write(agent.root, {"vercel.json": own})
    agent.build("--vercel")
    assert json.loads((agent.root / "vercel.json").read_text()) == own
    config = json.loads((agent.out / "vercel.json").read_text())
    assert config["regions"] == ["fra1"] and config["crons"][0] == cron
    assert config["functions"]["app.py"]["maxDuration"] == 60
    assert "max_duration=60" in (agent.out / "app.py").read_text()

    edit(agent.out / "vercel.json", "fra1", "iad1")
    write(agent.root, {"mine/vercel.json": "{}"})
    before = tree(agent.root)
    for out in "dist/vercel", "mine":
        run = agent.run("build", "--vercel", "--out", out)
        assert run.status == 1 and "has your own changes" in run.err
    for out in ".", "agent/out":
        assert "overlaps" in agent.run("build", "--vercel", "--out", out).err
    assert tree(agent.root) == before


@pytest.mark.parametrize(
    "files, message",
    [
        (
            {"agent/schedules/day.py": SCHEDULE.format("0 0 L * *")},
            "day.py: Vercel Cron",
        ),
        ({"agent/hooks/a.py": "def ("}, "agent/hooks/a.py:1"),
        (
            {"agent/hooks/a.py": "open(__file__ + '.txt')", "agent/hooks/a.py.txt": ""},
            "FileNotFoundError",
        ),
        ({".env": f"MY_KEY={SECRET}", "agent/a.py": f"# {SECRET}"}, "value of MY_KEY"),
        (
            {"agent/plugs.yml": "version: 1\nsetup: []\ntranscript: a.jsonl"},
            "read-only",
        ),
        ({"agent/plugs.yml": ""} | function(excludeFiles="**/*.yml"), "plugs.yml"),
        ({"vercel.json": "{"}, "not JSON"),
        ({"vercel.json": {"builds": []}}, "remove `builds`"),
        ({"vercel.json": {"functions": {"api/*.py": {}}}}, "only function"),
        (function(maxDuration="max"), "number of seconds"),
        (function(includeFiles="../x"), "within the project"),
        (function(includeFiles=".env"), "no file to deploy"),
    ],
)
def test_what_would_not_work_there_is_refused(agent, files, message):
    write(agent.root, files)
    run = agent.run("build", "--vercel")
    assert run.status == 1 and message in run.err and SECRET not in run.err
    assert not agent.out.exists()


def test_it_needs_a_project_and_no_other_mode(tmp_path):
    assert "no agent project" in Project(tmp_path).run("build", "--vercel").err
    assert Project(tmp_path).run("build", "--vercel", "--watch").status == 2


def test_libraries_are_pinned_and_plasmkit_is_never_fetched(tmp_path):
    lines = "plasmkit[agent]==0.1\n-e ../plasmkit\n\nhypothesis>=6  # for a tool"
    declared = (
        '[project]\ndependencies = ["PlasmKit", "mine @ https://a.example/m.zip"]'
    )
    write(tmp_path, {"requirements.txt": lines, "pyproject.toml": declared})
    document = tomllib.loads(pyproject(tmp_path, evm=False).decode())
    needed = document["project"]["dependencies"]
    pins = document["tool"]["uv"]["constraint-dependencies"]
    assert {"hypothesis>=6", "mine @ https://a.example/m.zip"} <= set(needed)
    assert f"pydantic-core=={metadata.version('pydantic-core')}" in pins
    assert any(each.startswith("vercel-blob") for each in needed)
    assert not any(
        e.lower().startswith(("plasmkit", "black", "eth")) for e in needed + pins
    )


@pytest.mark.parametrize(
    "files",
    [
        {"requirements.txt": "./mine"},
        {"requirements.txt": "mine @ file:///mine"},
        {"requirements.txt": f"--extra-index-url https://{SECRET}@a.example"},
        {"requirements.txt": f"mine @ https://{SECRET}@a.example/m.zip"},
        {
            "pyproject.toml": 'project.dependencies = ["a_b>1"]\ntool.uv.sources.a-b = {}'
        },
    ],
)
def test_a_private_library_is_not_looked_for_on_pypi(tmp_path, files):
    write(tmp_path, files)
    with pytest.raises(PlasmError, match=next(iter(files))) as raised:
        pyproject(tmp_path, evm=False)
    assert SECRET not in str(raised.value)


@pytest.mark.parametrize(
    "ours, theirs",
    [
        ("*/15 * * * *", "*/15 * * * *"),
        ("0 8 * * MON-fri", "0 8 * * 1-5"),
        ("0 0 * jan,jul wed", "0 0 * 1,7 3"),
        ("0 0 * * 7", "0 0 * * 0"),
        ("0 22-2 * * fri-mon", "0 0-2,22-23 * * 0-1,5-6"),
        ("5/20 0 */10 * *", "5,25,45 0 */10 * *"),
        ("0 30 9 1 * *", "30 9 1 * *"),
        ("@weekly", "0 0 * * 0"),
    ],
)
def test_a_schedule_keeps_its_times(ours, theirs):
    assert vercel_cron(ours) == theirs
    start = datetime(2030, 1, 1, tzinfo=UTC)
    old, new = (
        croniter(each, start, second_at_beginning=True) for each in (ours, theirs)
    )
    assert all(old.get_next() == new.get_next() for _ in range(20))


@pytest.mark.parametrize(
    "cron, timezone, why",
    [
        ("*/5 * * * * *", "UTC", "seconds"),
        ("0 0 0 * * * 2040", "UTC", "year"),
        ("0 0 1 * mon", "UTC", "not both"),
        ("0 0 1-31 * mon", "UTC", "not both"),
        ("0 0 * * fri#2", "UTC", "#"),
        ("R 0 * * *", "UTC", "R"),
        ("0 8 * * *", "Europe/London", "UTC"),
    ],
)
def test_a_schedule_that_vercel_cannot_express(cron, timezone, why):
    with pytest.raises(ValueError, match=why):
        vercel_cron(cron, timezone)


@pytest.mark.parametrize(
    "variables, why",
    [
        ({}, "set PLASM_TOKENS"),
        ({"PLASM_TOKENS": "brief-one: acme"}, "PLASM_TOKENS:1: beyond loopback"),
        ({"PLASM_TOKENS": f"{SECRET}: acme", "PLASM_STATE_BACKEND": "fs"}, "are lost"),
    ],
)
def test_an_unsafe_deployment_answers_nobody(tmp_path, caplog, variables, why):
    os.environ.update(variables)
    with TestClient(VercelFunction(write_project(tmp_path), max_duration=60)) as client:
        for path in "/operator", "/plasm/v1/info":
            reply = client.get(path)
            assert (reply.status_code, reply.json()["error"]) == (503, "not_started")
    assert why in caplog.text and "brief-one" not in caplog.text


def test_another_projects_oidc_token_is_ignored(tmp_path):
    def token(project):
        claims = base64.urlsafe_b64encode(json.dumps({"project_id": project}).encode())
        return f"e30.{claims.decode()}.signature"

    os.environ["VERCEL_PROJECT_ID"] = "ours"
    with TestClient(VercelFunction(tmp_path, max_duration=60)) as client:
        for project in "ours", "theirs":
            client.get("/", headers={"x-vercel-oidc-token": token(project)})
            assert os.environ["VERCEL_OIDC_TOKEN"] == token("ours")

"""The programs in the language guide, and the manual's `run` session, are true."""

import json
import re
import shlex

import pytest

from examples.bookshop.server import serve
from plasmkit.lang import limits
from plasmkit.runtime.http.effects import WIDTH
from plasmkit.runtime.http.options import MAX_REQUESTS
from plasmkit.runtime.program.traffic import MAX_CACHED_BYTES
from plasmkit.runtime.program.transforms import MAX_TEMPLATE_ROWS
from plasmkit.values import templates
from tests.support.pages import ROOT
from tests.support.project import Project

GUIDE = (ROOT / "docs/reference/language.md").read_text(encoding="utf-8")
BLOCKS = re.findall(
    r"^```plasm ?(\w*)\n(.*?)^```\n(?:\n```text\n(.*?)^```\n)?", GUIDE, re.M | re.S
)


def programs(catalog):
    found = [(program, shown) for name, program, shown in BLOCKS if name == catalog]
    assert found
    ids = [program[:30] for program, _ in found]
    return pytest.mark.parametrize(("program", "shown"), found, ids=ids)


@pytest.fixture
def run(project, monkeypatch):
    monkeypatch.setenv("GITEA_TOKEN", "any-token")

    def run(catalog, url, program):
        words = "--base-url", url, "--program", program, "--yes"
        done = project.run("run", ROOT / "catalogs" / catalog, *words)
        assert (done.status, done.err) == (0, "")
        return done.out

    return run


@pytest.fixture(scope="module")
def gitea_stand_in(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("mock"))
    with project.spawn("mock", ROOT / "catalogs/gitea", "--json") as mock:
        try:
            yield json.loads(mock.stdout.readline())["base_url"]
        finally:
            mock.terminate()


@programs("")
def test_an_example_prints_what_the_guide_shows(run, program, shown):
    with serve() as url:
        assert run("bookshop", url, program) == shown


@programs("gitea")
def test_a_gitea_example_runs(run, gitea_stand_in, program, shown):
    # A label is looked up, and the stand-in has only those that it invents.
    program = program.replace('"bug"', '"Name 1"')
    assert "(1 row)" in run("gitea", gitea_stand_in, program)


def test_the_forms_of_reading_run(run, gitea_stand_in):
    section = GUIDE.partition("\n## Reading\n")[2].partition("\n#")[0]
    cells = re.findall(r"^\| (`.*?`) \|", section, re.M)
    forms = [f for f in re.findall("`(.*?)`", " ".join(cells)) if "page(" not in f]
    assert len(forms) > 8
    with serve() as url:
        for form in forms:
            shop = form.startswith(("Book", "Author"))
            place = ("bookshop", url) if shop else ("gitea", gitea_stand_in)
            assert re.search(r"\([1-9]\d* rows?\)", run(*place, form)), form


def test_the_guides_limits_are_the_real_ones():
    section = GUIDE.partition("\n## Limits\n")[2]
    stated = re.findall(r"\| ([\d,]+) \|$", section, re.M)
    assert [int(number.replace(",", "")) for number in stated] == [
        limits.MAX_PROGRAM_LENGTH,
        limits.MAX_TOKENS,
        limits.MAX_NESTING,
        limits.MAX_NUMBER_LENGTH,
        limits.MAX_OPERATORS,
        limits.MAX_SUBQUERIES,
        limits.MAX_NODES,
        limits.MAX_CHAIN,
        limits.MAX_ROOTS,
        limits.MAX_COLUMNS,
        limits.MAX_PATH,
        limits.MAX_EXPANSION,
        MAX_REQUESTS,
        templates.MAX_SOURCE,
        MAX_TEMPLATE_ROWS,
        templates.MAX_OUTPUT,
        templates.FUEL,
        templates.CPU_SECONDS,
        templates.MEMORY_BYTES / 2**30,
    ]
    assert f"{MAX_CACHED_BYTES // 2**20} MiB" in section
    assert WIDTH == 5 and "five reads" in section


def test_the_manuals_session(project, monkeypatch):
    manual = (ROOT / "docs/reference/cli.md").read_text(encoding="utf-8")
    session = re.search(r"^## run\n.*?```console(.*?)^```", manual, re.M | re.S)[1]
    steps = session.rstrip().split("\n$ plasmkit ")[1:]
    assert steps
    (project.root / "catalogs").symlink_to(ROOT / "catalogs")
    with serve() as url:
        monkeypatch.setenv("PLASM_BOOKSHOP_BASE_URL", url)
        for step in steps:
            command, _, shown = step.partition("\n")
            done = project.run(*shlex.split(command))
            printed = (done.out + done.err).replace(url, "http://localhost:8000")
            assert printed == shown + "\n"

import re

import pytest

from tests.support.checkers import assert_passes
from tests.support.gitea import start_gitea
from tests.support.pages import PAGES, ROOT, examples, run_examples, run_on_bookshop

# No example imports these libraries, and mypy would spend most of a minute on them.
UNUSED_LIBRARIES = {
    *("alembic", "anthropic", "datamodel_code_generator", "fastmcp"),
    *("huggingface_hub", "openai", "prompt_toolkit", "psycopg", "sqlalchemy", "vercel"),
}
MYPY_CONFIG = f"""
[mypy]
[mypy-{",".join(f"{name}.*" for name in sorted(UNUSED_LIBRARIES))}]
follow_imports = skip
"""


def pages_for(server):
    pages = [page for page in PAGES if examples(page, server)]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


@pages_for("")
def test_examples_run(page, tmp_path):
    run_on_bookshop(page, tmp_path)


@pytest.mark.live
@pages_for("gitea")
def test_examples_run_on_gitea(page, tmp_path):
    with start_gitea() as server:
        access = {"PLASM_GITEA_BASE_URL": server.api_url, "GITEA_TOKEN": server.token}
        run_examples(examples(page, "gitea"), tmp_path, **access)


def test_examples_type_check(tmp_path):
    for number, page in enumerate(PAGES):
        for server in "", "gitea":
            if code := "\n".join(code for code, _ in examples(page, server)):
                imported = re.findall(r"^ *(?:from|import) (\w+)", code, re.M)
                assert UNUSED_LIBRARIES.isdisjoint(imported), page
                (tmp_path / f"page_{number}_{server}.py").write_text(code)
    (config := tmp_path / "mypy.ini").write_text(MYPY_CONFIG)
    options = "--strict", "--config-file", config
    assert_passes("mypy", *options, *tmp_path.glob("*.py"), cwd=ROOT)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text("utf-8"), flags=re.S)
    links = re.findall(r"\]\((?!http|#)([^)#]+)", prose)
    assert [link for link in links if not (page.parent / link).exists()] == []

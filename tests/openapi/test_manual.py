import re

from examples.bookshop.server import serve
from tests.support.checkers import run_tool
from tests.support.pages import ROOT, examples


def test_the_example_can_be_followed(project):
    page = ROOT / "docs/openapi.md"
    blocks = dict(
        re.findall(r"(?ms)^```(yaml|console)\n(.*?)^```", page.read_text("utf-8"))
    )
    (project.root / "seeds.yaml").write_text(blocks["yaml"])
    for step in blocks["console"].split("$ plasmkit ")[1:]:
        command, _, printed = step.partition("\n")
        run = project.run(*command.split())
        assert run.status == 0 and printed in ("", run.out)
    [(code, _)] = examples(page, "imported")
    run = project.python("-c", code)
    assert re.fullmatch(r"(\d{4}-\d\d-\d\d\n){2,}", run.out), run.err


def test_the_readme_leads_from_a_document_to_a_typed_call(project, monkeypatch):
    page = ROOT / "README.md"
    (project.root / "examples").symlink_to(ROOT / "examples")
    for command in re.findall(
        r"(?m)^plasmkit ((?:import|build)[^#\n]*)", page.read_text("utf-8")
    ):
        assert project.run(*command.split()).status == 0
    [(code, printed)] = examples(page, "imported")
    with serve() as url:
        monkeypatch.setenv("PLASM_SHOP_BASE_URL", url)
        run = project.python("-c", code)
    assert run.out == printed, run.err

    wrong = code.replace("mystery", "mistery").replace(".title", ".titel")
    (project.root / "order.py").write_text(code)
    (project.root / "wrong.py").write_text(wrong)
    said = run_tool("mypy", "--strict", "order.py", "wrong.py", cwd=project.root).stdout
    assert re.findall(r"(?m)^(\w+)\.py:\d+: error", said) == ["wrong", "wrong"], said

import re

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

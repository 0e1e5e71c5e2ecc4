import json

import pytest

CASES = """\
- {id: hit, goal: Show the hive, expect: {entities_any: [Hive]}, tags: [get]}
- {id: miss, goal: Show the hive, expect: {entities_any: [Wasp]}}
"""


def evaluate(project, content, *words):
    folder = project.catalog("farm", ("Hive", "Wasp")).parent / "eval"
    folder.mkdir(exist_ok=True)
    (folder / "cases.yaml").write_bytes(content)
    return project.run("eval", "catalogs", *words)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_cases_are_scored_outside_a_project(project, encoding):
    run = evaluate(project, CASES.replace("\n", "\r\n").encode(encoding), "--json")
    [score] = json.loads(run.out)["catalogs"]
    assert (run.status, score["total"], score["top1"]) == (0, 2, 1)
    assert [case["rank"] == 1 for case in score["cases"]] == [True, False]


def test_the_text_names_only_the_misses(project):
    out = evaluate(project, CASES.encode()).out
    assert "miss: Wasp" in out and "hit" not in out


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "must be a list"),
        (b"goal: x", "must be a list"),
        (b"- goal: [x\n", "cases.yaml:2:1: not valid YAML"),
        (b"- goal: caf\xe9 x", "save it as UTF-8"),
        (b"- text", "case 1: `goal`"),
        (b"- {id: a, goal: x}", "case a: `expect.entities_any`"),
        (b"- {goal: x, expect: {entities_any: [Hve]}}", "no entity is called Hve"),
        (b"- {goal: x, expect: {entities_any: Hive, max_steps: 0}}", "above 0"),
        (b"- {goal: x, expect: {entities_any: [[Hive]]}}", "must be a list of names"),
        pytest.param(b"#" * 2**21, "larger than 1 MiB", id="large"),
    ],
)
def test_a_bad_file_is_named(project, content, message):
    run = evaluate(project, content)
    assert run.status == 1 and "cases.yaml" in run.err and message in run.err


def test_no_cases_is_no_pass(project):
    project.catalog()
    run = project.run("eval", "catalogs")
    assert run.status == 1 and "nothing to run" in run.err

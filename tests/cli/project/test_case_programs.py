"""`plasmkit eval` has a model write a program for each case of a catalog."""

import json
import re
import shutil
from pathlib import Path

import pytest

from plasmkit.agent import program_writer
from plasmkit.errors import ProgramError
from plasmkit.lang.scope import Scope
from plasmkit.teach.eval_cases import EvalCase, cases_file, load_cases, unmet
from tests.cli.project.models import model
from tests.support.chat_server import chat_server
from tests.support.generate import compile_catalog

BOOKSHOP = Path(__file__).parents[3] / "catalogs" / "bookshop"


@pytest.fixture(scope="module")
def bookshop():
    return compile_catalog(BOOKSHOP)


@pytest.fixture
def evaluate(project, monkeypatch):
    """Runs the bookshop's cases with a model that gives these answers in turn."""
    shutil.copytree(BOOKSHOP, project.root / "bookshop")
    monkeypatch.delenv("PLASM_AGENT_MODEL", raising=False)
    monkeypatch.setenv("OPENAI_API_KEY", "sk-0123456789abcdef")

    def evaluate(answers, *words):
        left = iter(answers)
        with chat_server(lambda request: next(left)) as server:
            monkeypatch.setenv("OPENAI_BASE_URL", server.url)
            run = project.run("eval", "bookshop", "--model", "openai/any", *words)
        assert next(left, None) is None
        return run, [request["messages"] for *_, request in server.seen]

    return evaluate


def test_programs_are_corrected_scored_and_counted(evaluate):
    answers = ['Book{genre="gothic"}[titel]', 'Book{genre="gothic"}[title,year]']
    answers += ["Book(3)", "Order.create(book_id=3, quantity=2)"]
    run, asked = evaluate(answers, "--json")
    [report] = json.loads(run.out)["catalogs"]
    assert run.status == 1 and report["error"] is None
    assert report["programs"] == {
        "model": "any",
        "asked": 3,
        "passed": 2,
        "first_try": 1,
        "corrections": 1,
        "input_tokens": 28,
        "output_tokens": 12,
    }
    assert [case["ok"] for case in report["cases"]] == [True, False, True]
    assert report["cases"][1]["problems"] == [
        "entities_any: expected Author, but it has Book",
        "chain_selectors_any: expected author_id, but it has none",
    ]
    system, goal = (message["content"] for message in asked[0])
    assert ".sort(" in system and "Order a book" in system and "gothic books" in goal
    assert "titel" in asked[1][-1]["content"] and len(asked[1]) == 4
    assert len(asked[2]) == 2 and "entities_any" not in str(asked)


@pytest.mark.parametrize("corrections", [0, 2])
def test_corrections_are_bounded(evaluate, corrections):
    answers = ["Sorry \x1b[2J"] * (corrections + 1)
    run, _ = evaluate(answers, "--case", "order", "--corrections", str(corrections))
    assert run.status == 1 and f"FAIL order ({corrections} correction" in run.out
    assert "0 of 1 program passed" in run.out and "\x1b" not in run.out


@pytest.mark.parametrize(
    "form", ["%s", "`%s`", "Here:\n```plasm\n%s\n```\nDone.", "```\r\n%s\r\n```\r\n"]
)
def test_prose_and_fences_are_dropped(evaluate, form):
    run, _ = evaluate([form % "Book(3).author_id"], "--case", "author-of-book")
    assert run.status == 0
    assert "ok   author-of-book (0 corrections, 7 tokens in, 3 out)" in run.out


def test_a_heredoc_keeps_its_own_fence(evaluate):
    program = "Author(<<T\n```c\nx\n```\nT)"
    run, _ = evaluate([f"```\n{program}\n```"], "--case", "order", "--json")
    [case] = json.loads(run.out)["catalogs"][0]["cases"]
    assert (case["program"], case["compiled"]) == (program, True)


def test_a_failing_model_is_asked_no_more_and_its_key_is_hidden(evaluate):
    run, asked = evaluate([401])
    assert run.status == 1 and len(asked) == 1 and "failed on gothic" in run.err
    assert "0123456789abcdef" not in run.out + run.err


def test_an_unknown_expectation_is_refused(evaluate, project):
    with (project.root / "bookshop/eval/cases.yaml").open("a") as file:
        file.write("    max_step: 1\n")
    run, _ = evaluate([])
    assert run.status == 1 and "case order: `expect.max_step` is unknown" in run.err
    run = project.run("eval", "bookshop")
    assert run.status == 0 and "max_step" in run.out and "--model" in run.err
    run = project.run("eval", "bookshop", "--programs")
    assert run.status == 1 and "no model" in run.err


def test_an_unknown_case_is_named(evaluate):
    run, _ = evaluate([], "--case", "nope")
    assert run.status == 2 and "nope" in run.err


def test_a_large_catalog_is_taught_in_part(evaluate, project, monkeypatch):
    monkeypatch.setattr(program_writer, "MAX_TABLE_LENGTH", 0)
    cases = "- {goal: authors, expect: {entities_any: [Author]}}"
    (project.root / "bookshop/eval/cases.yaml").write_text(cases)
    run, asked = evaluate(['Author("a")'])
    assert run.status == 0 and "Cancel an order" not in asked[0][0]["content"]


def test_a_project_uses_its_own_model(started):
    shutil.rmtree(started.root / "evals")
    folder = started.root / "agent/catalogs/shop/eval"
    folder.mkdir(exist_ok=True)
    cases = "\ufeff- goal: a product\r\n  expect: {entities_any: Product}\r\n"
    (folder / "cases.yaml").write_bytes(cases.encode())
    with model(lambda request: "Product(1)") as server:
        for words in (), ("agent/catalogs", "--no-model"):
            assert started.run("eval", *words).status == 0 and not server.seen
        for words in ("--programs",), ("agent/catalogs",):
            run = started.run("eval", *words)
            assert run.status == 0 and "1 of 1 program passed" in run.out


@pytest.mark.parametrize(
    ("key", "wanted", "good", "bad"),
    [
        ("entities_any", ["Book", "Order"], 'Author("a").books', 'Author("a")'),
        ("pred_fields_any", ["genre", "x"], 'Book{genre="gothic"}', "Book[genre]"),
        ("pred_fields_any", ["year"], "Book.filter{year>1}", "Book.sort(year)"),
        ("pred_fields_any", ["year"], "Book{id=1 or not year>1}", "Book{id=1}"),
        ("pred_values_any", ["5"], "Book{year in [4,5]}", "Book{year in [4]}"),
        ("pred_values_any", ["3"], "Book(3)", "Book.limit(3)"),
        ("pred_values_any", ["Emma"], 'Book{title="Emma"}', 'Book{title="Emma 2"}'),
        ("projection_contains", ["id", "year"], "Book[year,id,stock]", "Book[id]"),
        ("projection_contains", ["id"], "b = Book[id]\nb", "Book"),
        ("chain_selectors_any", ["books"], 'Author("a").books', 'Book{author_id="a"}'),
        (
            "chain_selectors_any",
            ["books"],
            'Author("a") => {titles: _.books[title]}',
            'Author("a") => {name: _.name}',
        ),
        ("step_text_contains_any", ["<<", "~"], 'Book{title~"a"}', "Book"),
    ],
)
def test_each_expectation_can_pass_and_fail(bookshop, key, wanted, good, bad):
    case, scope = EvalCase("a", "", {key: wanted}, None, [], None), Scope([bookshop])
    assert unmet(case, good, scope) == []
    [problem] = unmet(case, bad, scope)
    assert problem.startswith(key)


def test_steps_are_bindings_and_new_results(bookshop):
    case, scope = EvalCase("a", "", {}, 2, [], None), Scope([bookshop])
    assert unmet(case, "a = Book(1)\nb = Book(2)\na, b", scope) == []
    assert unmet(case, "a = Book(1)\nb = Book(2)\na[id], b", scope) == [
        "max_steps: expected 2, but it has 3"
    ]


def test_our_own_references_meet_their_cases(bookshop):
    for case in load_cases(cases_file(BOOKSHOP), bookshop):
        assert unmet(case, case.reference, Scope([bookshop])) == []


@pytest.mark.corpus
def test_the_corpus_cases_load_and_their_references_score(shared):
    total, references, quoted = 0, 0, 0
    for path in sorted(shared.glob("corpus/catalogs/*/eval/cases.yaml")):
        catalog = compile_catalog(path.parents[1])
        cases, scope = load_cases(path, catalog), Scope([catalog])
        total += len(cases)
        assert not any(case.unknown for case in cases)
        for case in (case for case in cases if case.reference):
            references += 1
            try:
                assert unmet(case, case.reference, scope) == [], case.id
            except ProgramError:  # Some leave text unquoted, which we do not allow.
                quoted += 1
                fixed = re.sub(r"=([A-Za-z ]+)(?=[,)}])", r'="\1"', case.reference)
                assert unmet(case, fixed, scope) == [], case.id
    assert (total, references, quoted) == (434, 23, 9)

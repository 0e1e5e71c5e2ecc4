"""Whatever the text, the compiler gives a plan or a `ProgramError`."""

import random
import re
from collections import Counter

import pytest
from pydantic import TypeAdapter

from plasmkit.errors import ProgramError
from plasmkit.ir.plan import Plan
from plasmkit.ir.plan_walk import holes_of, needs_of, source_of
from plasmkit.lang.compiler import compile_program
from plasmkit.lang.describe import describe
from plasmkit.lang.scope import Scope
from plasmkit.lang.spelling import write_name
from plasmkit.values import documents
from tests.lang.programs import generated

PROGRAMS = [
    "Plant(7).update(name='a\\n$$', height=1.5e3, ..), e2, Tip~slugs{}",
    "Plant{light=sun, labels~'a', \"filter[age]\"=$age, keeper=Gardener(ann)}",
    "Plant{bed='east/2'}, Bed(site=east, row=2).in-bed(), Plant~1{site=$s}",
    "Plant.create(sown=2026-03-01, fed=5, days=[sat], notes='[1]', parent=Plant(1))",
    "Plant.create(name=<<T\ntext ;; \nT, hardy=true, notes={a=[null, Plant(1)]})",
    "Bed(site=a, row=1).plan(jobs=[v1{grams=1, tools='a'}, {site=1}], size={width=1})",
    "Plant.note(id=7, text=$t, a=1, input={b=2}), Plant(7).tend(do=feed, grams=1)",
    "a = Plant{height>1}.sort(name desc).limit($n)[name, keeper[town]]\na.^Bed{}",
    "a = Plant.group_by(light, n=count).aggregate(t=sum(n)).dedupe()\nb = a, a <<T\nT",
    "a = {k: ['x', 1]}\nPlant.filter(name~a.k) => Plant(_.id).note(text='${_.name}')",
    "page(pg1, limit=2), Plant(1).keeper, Plant(1).record(), Gardener.me",
]
PLAN = TypeAdapter(Plan)
PIECES = r"\w+|\s|."
ODD = ["\0", "\r", "\ud800", "é", "²", "\\u", "${", "<<", "=>", "1e999", "null", "''"]


def mutations(texts, count):
    rng = random.Random(1)
    programs = [re.findall(PIECES, text) for text in texts]
    pieces = [piece for program in programs for piece in program] + ODD * 3
    words = [piece for piece in pieces if piece.isalnum()]
    for _ in range(count):
        program = list(rng.choice(programs))
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(program))
            # A word for a word usually still parses, and so reaches the checker.
            if program[at].isalnum() and rng.random() < 0.8:
                program[at] = rng.choice(words)
            else:
                new = rng.choices(pieces, k=rng.randint(0, 2))
                program[at : at + rng.randint(0, 2)] = new
        yield "".join(program)


def outcome(text, scope):
    """The code of a well-placed error, or `plan` for a well-formed plan."""
    try:
        plan = compile_program(text, scope)
    except ProgramError as error:
        line = text.split("\n")[error.line - 1]
        assert error.line >= 1 and 1 <= error.column <= len(line) + 1, text
        assert str(error).isprintable(), text
        return error.code
    stored = documents.loads(documents.dumps(plan))
    assert stored == plan and PLAN.validate_python(stored, strict=True), text
    for index, node in enumerate(plan["nodes"]):
        assert all(i < index for i in {source_of(node), *needs_of(node)} - {None}), text
    lines = describe(plan, scope)
    assert len(lines) == len(plan["nodes"]) and all(map(str.isprintable, lines)), text
    return "plan"


def test_mutated_calls(scope):
    outcomes = {outcome(text, scope) for text in mutations(PROGRAMS, 3000)}
    assert {"plan", "syntax", "type_mismatch", "bad_identity"} <= outcomes


def test_generated_programs_and_their_mutations(museum):
    texts = list(generated(random.Random(1), 1500))
    outcomes = Counter(outcome(text, museum) for text in texts)
    assert outcomes["plan"] > 300 and outcomes["syntax"] == 0
    assert {"cardinality", "not_navigable", "type_mismatch"} <= outcomes.keys()
    assert "plan" in {outcome(text, museum) for text in mutations(texts[:200], 1500)}


def test_generated_plans_run_and_keep_the_promises_of_their_roots(museum, server):
    work = {"id": 1, "title": "5", "notes": "n", "image": "i", "artist_id": "a"}
    work |= {"year": 3, "tags": ["a"], "meta": {"k": 1}, "scanned": 9, "restorer": None}
    work["room"] = room = {"wing": "a", "name": "b", "hung": [1]}
    artist, review = {"id": "a", "name": "Ann", "teacherId": "a"}, {"id": 1, "work": 1}
    server.routes |= {"/works/1": work, "/works/1/image": work, "/rooms/a/b": room}
    server.routes |= {
        "/works": [work] * 2,
        "/artists/a/works": [work],
        "/reviews": [review],
    }
    server.routes |= {"/artists": [artist], "/artists/a": artist, "/reviews/1": review}
    server.routes["/plaques/1"] = {"work": 1}
    values = {"id": 1, "t": "a", "n": 1, "h": 1, "g": 1, "i": {}}
    sizes = {"none": [0], "one": [1], "optional": [0, 1]}
    finished = 0
    for text in generated(random.Random(2), 1000):
        # A template starts a process, which is too slow to do by the hundred.
        if "<<" in text or outcome(text, museum) != "plan":
            continue
        plan = compile_program(text, museum)
        try:
            [rows] = server.execute(plan, {n: values[n] for n in holes_of(plan)})
        except ProgramError:
            continue
        [root], finished = plan["roots"], finished + 1
        assert len(rows) in sizes.get(root["cardinality"], [len(rows)]), text
        for row in rows if root["columns"] is not None else ():
            assert row.keys() <= root["columns"].keys(), text
            for name, column in root["columns"].items():
                assert not column["always"] or row.get(name) is not None, text
    assert finished > 150


def test_an_error_stays_short_whatever_it_quotes(refusal):
    assert len(str(refusal(f"Plant{{{'x' * 100_000}=1}}"))) < 300


@pytest.mark.corpus
def test_every_field_and_link_of_the_corpus(shared, load):
    outcomes = Counter()
    for path in shared.glob("corpus/catalogs/*/domain.yaml"):
        catalog = load(path.parent)
        scope = Scope.of_client(catalog)
        for name, entity in catalog["entities"].items():
            key = ", ".join(
                f"{write_name(k)}=$k{i}" for i, k in enumerate(entity["key"])
            )
            steps = [f"[{', '.join(map(write_name, entity['fields']))}].dedupe()"]
            for link, relation in entity["relations"].items():
                link, target = write_name(link), relation["target"]
                steps += [f".{link}", f".{link}.^{name}"]
                fields = catalog["entities"][target]["fields"]
                steps += [f"[{link}.{write_name(field)}]" for field in fields]
            for head in (name, f"{name}({key})"):
                outcomes.update(outcome(head + step, scope) for step in steps)
                for other in catalog["entities"]:
                    outcomes[outcome(f"{head}.^{other}", scope)] += 1
    assert outcomes["plan"] > 2000 and outcomes["unknown_field"] == 0, outcomes

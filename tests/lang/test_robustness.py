"""Whatever the text, the compiler gives a plan or a `ProgramError`."""

import json
import random
import re
from collections import Counter

from plasmkit._errors import ProgramError
from plasmkit.lang.compiler import compile_program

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
PIECES = r"\w+|\s|."
ODD = ["\0", "\r", "\ud800", "é", "²", "\\u", "${", "<<", "=>", "1e999", "null", "''"]


def mutations(count):
    rng = random.Random(1)
    programs = [re.findall(PIECES, text) for text in PROGRAMS]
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


def test_nothing_but_a_program_error_comes_out(scope):
    outcomes = Counter()
    for text in mutations(5000):
        try:
            plan = compile_program(text, scope)
        except ProgramError as error:
            outcomes[error.code] += 1
            line = text.split("\n")[error.line - 1]
            assert error.line >= 1 and 1 <= error.column <= len(line) + 1, text
            assert str(error).isprintable(), text
        else:
            outcomes["plan"] += 1
            assert json.loads(json.dumps(plan, allow_nan=False)) == plan, text
    assert {"plan", "syntax", "type_mismatch", "bad_identity"} <= outcomes.keys()


def test_an_error_stays_short_whatever_it_quotes(refusal):
    assert len(str(refusal(f"Plant{{{'x' * 100_000}=1}}"))) < 300

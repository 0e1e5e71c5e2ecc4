"""An error shows its program corrected, and never one that writes something else."""

import pickle
import random
import re
from pathlib import Path

import pytest

from plasmkit.errors import ProgramError
from plasmkit.lang.compiler import compile_or_correct, compile_program
from plasmkit.lang.repair import MAX_LENGTH
from plasmkit.lang.scope import Scope, Symbols
from tests.lang.programs import generated
from tests.lang.test_robustness import mutations

MANUAL = Path(__file__).parents[2] / "docs/reference/language.md"
WHILE_RUNNING = {"not_singleton", "filter_ignored", "budget_exceeded", "request_failed"}
BY_CODE = {
    "syntax": ("Work where year > 1990", "Work{year > 1990}"),
    "program_shape": (
        "Work\nArtist",
        "result = Work\nresult2 = Artist\nresult, result2",
    ),
    "bad_label": ("p1 = Work\np1[id]", "p1_rows = Work\np1_rows[id]"),
    "placeholder": ("Work{medium=}", "Work{medium=$medium}"),
    "unquoted_text": ("Work.create(title=Dawn)", 'Work.create(title="Dawn")'),
    "unknown_entity": ("Works(1)", "Work(1)"),
    "unknown_field": ("Work[titel, artistId]", "Work[title, artist_id]"),
    "unknown_method": ("Work(1).delte()", "Work(1).delete()"),
    "unknown_argument": ("Work.create(titel='a')", "Work.create(title='a')"),
    "unknown_symbol": ("Work[id, p9]", "Work[id]"),
    "ambiguous_name": ("Review[artist.name]", "Review[by.name]"),
    "no_capability": ('Artist~"ann"', 'Artist{name~*"ann"}'),
    "bad_identity": ('Room(wing="a")', 'Room(wing="a", name=$name)'),
    "duplicate_argument": (
        "Work{medium=oil, medium=ink}",
        "Work{medium in [oil, ink]}",
    ),
    "type_mismatch": ("Work{medium=OIL}", 'Work{medium="oil"}'),
    "bad_operator": ("Work.filter{medium~oil}", "Work.filter{medium=oil}"),
    "not_navigable": ("Work(1).title", "Work(1)[title]"),
    "cardinality": ("Work{year=1}.delete()", "Work{year=1} => _.delete()"),
    "bad_transform": ("Work.sort(-year)", "Work.sort(year, desc)"),
    "template": (
        "w = Work(1)\nw <<T\n${w.title}\nT",
        "w = Work(1)\nw <<T\n{{ w.title }}\nT",
    ),
}
IN_GARDEN = {
    "missing_argument": ("Plant(7).update()", "Plant(7).update(name=$name)"),
    "ambiguous_capability": (
        "Gardener{town='a', club='b'}",
        "Gardener.by-club(club='b').filter{town='a'}",
    ),
}
HABITS = [
    (
        "const w = await Work.where(medium='oil');\nreturn w.length;",
        "w = Work{medium='oil'}\nw.aggregate(count)",
    ),
    (
        "Work.filter(w => w.year > 1 && w.title.includes('w.x')).map(w => w.id)",
        "Work.filter{year > 1 && title~'w.x'}[id]",
    ),
    (
        "Work.filter(lambda w: w['year'] is not None).first()",
        "Work.filter{year!=null}.limit(1)",
    ),
    ("[w.title for w in Work if w.lock == True]", "Work.filter{lock == true}[title]"),
    (
        "for w in Work{year=1}: w.note(text=f'{w.id}')",
        "Work{year=1} => _.note(text='${_.id}')",
    ),
    (
        "SELECT id FROM Work WHERE year > 1 ORDER BY year DESC, id LIMIT 3;",
        "Work{year > 1}.sort(id).sort(year, desc).limit(3)[id]",
    ),
    ("Work | select(.year > 1) | length", "Work.filter{year > 1}.aggregate(count)"),
    ("len(Work{medium=oil})", "Work{medium=oil}.aggregate(count)"),
    ("# it's all\nWork\n  .sort(year)[:3]", ";; it's all\nWork.sort(year).limit(3)"),
    ("Work[0].title", "Work.limit(1)[title]"),
    ("Work.groupBy(medium, sum(price))", "Work.group_by(medium, sum_price=sum(price))"),
    ("Work[id, year as made]", "Work => {id: _.id, made: _.year}"),
    ("Work[id].sort(year)", "Work.sort(year)[id]"),
    ("Work{bought>today - 30 days}", "Work{bought>today - 30d}"),
    ("Work => {n: year * 2}", "Work => {n: _.year * 2}"),
    ('Work => _.note(text="No. " + _.id)', 'Work => _.note(text="No. ${_.id}")'),
    ("Artist => {n: _.works.count()}", "Artist => {n: _.works.aggregate(n=count).n}"),
    ("Work => {n: _.tags.length}", "Work => {n: _.tags.aggregate(n=count).n}"),
    ("Work{id in Work{year=1}[id]}", "found = Work{year=1}\nWork{id in found.id}"),
    ("Work => Artist(_.artist_id)", "Work.artist_id"),
    (
        "a = Artist\na => Work{artist_id=_.id, year=1}",
        "a = Artist\nWork{artist_id in a.id, year=1}",
    ),
    ("Rooms('a', 'b')", "Room(wing='a', name='b')"),
    ("Room('a', 'b')", "Room(wing='a', name='b')"),
    ("Room('a/b')", 'Room(wing="a", name="b")'),
    ("Work.delete(7)", "Work(7).delete()"),
    ("Work(1).note({text: 'a'})", "Work(1).note(text='a')"),
    ("Work(1).note('a')", "Work(1).note(text=$text)"),
    (
        "Work.create(title=Work(1).title)",
        "found = Work(1)\nWork.create(title=found.title)",
    ),
    (
        "a = Work(1)\nb = Work(2)\na <<T\n{{ b.titel }}\nT",
        "a = Work(1)\nb = Work(2)\ntext = a, b <<T\n{{ b.title }}\nT",
    ),
    ("Work <<T\n{{ rows.length }}\nT", "Work <<T\n{{ rows|length }}\nT"),
    ("```plasm\nWork[titel]\n```", "Work[title]"),
]
WRITES = [
    ("Work{colour='red'} => _.delete()", None),
    ("Work{year=1, titles_of='a'} => _.delete()", None),
    ("Work => _.lock() where year>3", None),
    ("Work => _.lock().limit(1)", None),
    ("Work.create(title='a', zzz='red')", "Work"),
    ("Work(1).unlock()", "Work(1)"),
    ("Work{medium=oily_ink} => _.delete()", "Work{medium=$medium} => _.delete()"),
    ("Work{year=} => _.delete()", "Work{year=$year} => _.delete()"),
    ("Work.create(title='a', title='b')", "Work.create(title=$title)"),
    ("Work => _.note(text=title)", "Work => _.note(text=$text)"),
    (
        "w = Work\nWork.create(title=w.title)",
        "w = Work\none = w.singleton()\nWork.create(title=one.title)",
    ),
    (
        "w = Work\nw = w.limit(2)\nw{year=1} => _.lock()",
        "w = Work\nw_rows = w.limit(2)\nw_rows.filter{year=1} => _.lock()",
    ),
    (
        "a = Work(1).lock()\nWork.filter{medium~oil}",
        "a = Work(1).lock()\nWork.filter{medium=oil}",
    ),
]


def failure(text, scope, **options):
    with pytest.raises(ProgramError) as caught:
        compile_or_correct(text, scope, **options)
    if caught.value.corrected:
        compile_program(caught.value.corrected, scope)
    return caught.value


def test_every_code_in_the_manual_has_an_example():
    table = MANUAL.read_text().partition("| Code | Cause |")[2].partition("\n\n")[0]
    codes = set(re.findall(r"`(\w+)`", "".join(re.findall(r"(?m)^\|[^|]*", table))))
    # Only a result can give a page handle.
    assert codes - WHILE_RUNNING == {*BY_CODE, *IN_GARDEN, "unknown_page"}


@pytest.mark.parametrize("code", [*BY_CODE, *IN_GARDEN])
def test_each_code_has_a_correction(museum, scope, code):
    text, corrected = (BY_CODE | IN_GARDEN)[code]
    error = failure(text, museum if code in BY_CODE else scope)
    assert (error.code, error.corrected) == (code, corrected)


@pytest.mark.parametrize(("text", "corrected"), HABITS + WRITES)
def test_habits_and_writes(museum, text, corrected):
    assert failure(text, museum).corrected == corrected


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("Work[titel, yaer]", "It has `year` for `yaer`."),
        ("Work.filter{medium~oil}", "It guesses `medium=oil` for `medium~oil`."),
        ("Work{year=1, zzz=2}", "It leaves out `zzz=2`, so it does not do the same."),
        ("Work{year=}", "Put your own value in place of `$year`."),
    ],
)
def test_the_note_says_what_the_message_does_not(museum, text, said):
    error = pickle.loads(pickle.dumps(failure(text, museum)))
    assert str(error).endswith(f"{said}\n{error.corrected}")


def test_a_client_shows_the_correction_and_sends_nothing(server):
    with pytest.raises(ProgramError) as caught:
        server.run_as_client("Work(1).delte()")
    assert (caught.value.corrected, server.sent) == ("Work(1).delete()", [])


def test_no_write_is_offered_where_none_is_allowed(museum):
    error = failure("Work(1).delte()", museum, writes=False)
    assert "delete" not in str(error) and error.corrected == "Work(1)"


def test_a_session_is_corrected_in_its_authors_spelling(museum):
    symbols = Symbols({"e1": ("museum", "Work")}, names={"p1": "title", "p2": "year"})
    scope = Scope(museum.catalogs.values(), symbols, [("museum", "Work")])
    assert failure("e1[p1, yaer]", scope).corrected == "e1[p1, year]"
    assert failure("works[title]", scope).corrected == "Work[title]"
    for text in "Work.artist_id[nmae]", "Artist[nmae]":
        with pytest.raises(ProgramError, match="First add `Artist`") as caught:
            compile_or_correct(text, scope)
        assert caught.value.corrected == text.replace("nmae", "name")


def test_the_key_of_a_reference_needs_no_other_entity(museum, server):
    server.scope = Scope(museum.catalogs.values(), exposed=[("museum", "Work")])
    work = {"id": 1, "title": "t", "artist_id": "ann", "notes": "", "image": ""}
    server.routes["/works/1"] = work
    rows = server.run('Work(1).filter{artist.id~"an"}[artist.id]')
    assert "{'artist.id': 'ann'}" in str(rows)
    for source in "Work(1)", "Work(1)[artist_id]":
        text = server.run(source + " <<T\nby {{ rows[0].artist_id.id }}\nT")
        assert "by ann" in str(text)
    assert set(server.sent) == {"GET /works/1"}
    with pytest.raises(ProgramError, match="Add `Artist`"):
        server.run("Work(1) <<T\n{{ rows[0].artist_id.name }}\nT")


def test_a_test_of_emptiness_is_never_turned_into_in(museum):
    assert "in []" not in str(failure("Work.filter{title=[]}", museum))


def test_a_code_fence_is_ignored_and_keeps_its_lines(museum):
    assert compile_program("```\nWork\n```\n", museum)["nodes"][0]["at"] == [2, 1]


def test_a_long_program_gets_only_its_message(museum):
    error = failure(f";; {'a' * MAX_LENGTH}\nWork[titel]", museum)
    assert (error.corrected, error.correction) == (None, "Did you mean `title`?")


def test_whatever_is_shown_for_mangled_programs_compiles(museum):
    texts = [*generated(random.Random(2), 60), *(text for text, _ in HABITS + WRITES)]
    shown = 0
    for text in mutations(texts, 300):
        try:
            compile_or_correct(text, museum)
        except ProgramError as error:
            shown += bool(error.corrected and compile_program(error.corrected, museum))
    assert shown > 50


@pytest.mark.parametrize("rows", ["Work(1)", "Work(1)[title, artist[name]]"])
def test_a_template_looks_into_a_related_row(server, rows):
    server.routes["/works/1"] = {
        "id": 1,
        "title": "Dawn",
        "artist_id": "a",
        "notes": "",
        "image": "",
    }
    server.routes["/artists/a"] = {"id": "a", "name": "Ann"}
    text = "{% for w in rows %}{{ w.title }} by {{ w.artist.name }}{% endfor %}"
    assert "Dawn by Ann" in str(server.run(f"{rows} <<T\n{text}\nT"))

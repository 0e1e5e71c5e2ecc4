"""Page handles: what is fetched, and that every row comes once."""

import pytest

from plasmkit import ProgramError

ALL = range(1, 64)


def ids(tables):
    return [int(row[0]) for table in tables for row in table[1:]]


def test_a_list_fetches_only_the_pages_it_shows(mill):
    first = mill.run("sacks = Sack\nsacks")
    assert first.text.startswith("## sacks (25 rows, more remain)\n```tsv\nid\tname")
    assert mill.requests == [f"GET /sacks?{n}" for n in (1, 2, 3)]
    assert [len(table) - 1 for table in mill.follow(first)] == [25, 25, 13]


@pytest.mark.parametrize(
    ("program", "expected"),
    [
        ("Sack", ALL),
        ("Sack[id, farm]", ALL),
        ("Sack.page_size(10)", ALL),
        ("Sack.page_size(7)[id, farm]", ALL),
        ("Sack.limit(52)[id, farm]", range(1, 53)),
        ("Sack.limit(25)", range(1, 26)),
        ('Sack.filter{farm="f1"}.limit(30)[id]', range(1, 60, 2)),
        ("k = Sack(4)\nSack.filter{id>k.id}[id]", range(5, 64)),
        ("Sack(99).batch[id]", ALL),
        ("Sack(99).stacked[id, farm]", ALL),
        ("Sack.sort(id, desc)[id]", range(63, 0, -1)),
        ("Sack => {n: _.id}", ALL),
    ],
)
def test_every_row_comes_once_and_nothing_is_read_twice(mill, program, expected):
    tables = mill.follow(mill.run(program))
    assert ids(tables) == list(expected)
    assert all(table[0] == tables[0][0] and table[1:] for table in tables)
    lists = [request for request in mill.requests if "?" in request]
    assert len(lists) == len(set(lists))


def test_only_the_rows_shown_are_completed(mill):
    mill.run("Sack[id, farm]")
    assert len(mill.requests) == 3 + 25


def test_a_list_that_ends_with_its_page_has_no_handle(mill):
    del mill.sacks[20:]
    assert mill.run("Sack.page_size(20)").text.endswith("```")


def test_a_handle_gives_the_same_page_again(mill):
    mill.run("Sack")
    assert mill.table(mill.page("pg1")) == mill.table(mill.page("pg1"))


def test_a_shared_list_is_read_once(mill):
    outcome = mill.run("all = Sack\nall[id], all.aggregate(n=count), all.limit(2)")
    assert outcome.results[1]["rows"] == [{"n": 63}]
    assert len(outcome.results[2]["rows"]) == 2
    assert len(mill.requests) == 7


def test_a_handle_never_repeats_a_write(mill):
    first = mill.run("Sack => Sack.create(name=_.name)")
    sent = len(mill.requests)
    assert len(set(ids(mill.follow(first)))) == len(first.results[0]["rows"]) == 63
    assert len(mill.requests) == sent
    assert len(mill.states[1]) < len(mill.states[0])


def test_a_list_from_before_a_write_is_not_read_after_it(mill):
    first = mill.run("all = Sack\ngone = Sack(1).delete()\nall[id]")
    del mill.sacks[0]
    assert ids(mill.follow(first)) == list(ALL)


def test_a_program_can_continue_a_handle(mill):
    mill.run("Sack[id, name]")
    tables = mill.follow(mill.run("page(l_AAAAAAAAAAAAAAAAAAAA-A_pg1, limit=10)"))
    assert ids(tables) == list(range(26, 64))
    assert (tables[0][0], len(tables[0])) == (["id", "name"], 11)
    tables = mill.follow(mill.run("more = page(pg1)\nmore[name]"))
    assert tables[-1][0] + tables[-1][-1] == ["name", "s63"]
    program = "more = page(pg1, limit=3)\nmore => Sack(_.id).delete()"
    assert "only one page of pg1" in mill.dry(program).text
    assert "3 calls succeeded" in mill.run(program).text


@pytest.mark.parametrize(
    "step",
    [
        'more.filter{name~"sesame"}',
        'more.limit(5).filter{id>0 or name!="a"}',
        "more.sort(name)",
        "more.dedupe(name)",
        "more.distinct()",
        "Sack.filter{name in more.name}",
        "Sack.limit(28) => {id: _.id, same: more.filter{id=_.id}[name]}",
        "Sack.limit(28) => {id: _.id, same: more.filter{id=_.id}}",
        "more.group_by(name, n=count)",
        'more => {short: replace(_.name, "sesame", "")}',
        "all = more[name]\nall <<END\n{{ all[1].name | length }}\nEND",
    ],
)
def test_a_step_never_works_on_the_mask_of_a_stored_secret(mill, step):
    mill.sacks[26]["name"] = "it is sesame-123"
    mill.run("Sack[id, name]")
    outcome = mill.run(f"more = page(pg1)\n{step}")
    assert not outcome.ok and "holds one of the APIs' secrets" in outcome.text
    mill.run("page(pg1)")
    assert mill.run(f"more = page(pg2)\n{step}").ok


def test_the_other_columns_of_a_page_with_a_secret_can_be_used(mill):
    mill.sacks[26]["name"] = "it is sesame-123"
    mill.run("Sack[id, name]")
    one = "more = page(pg1)\none = more.filter{id=27}\n"
    assert mill.table(mill.run(one + "one"))[1:] == [["27", "it is [redacted]"]]
    again = 'only = one.singleton()\nread = Sack(only.id)\nread.filter{name="s27"}[id]'
    assert mill.table(mill.run(one + again)) == [["id"], ["27"]]


@pytest.mark.parametrize(
    "step",
    [
        'Sack.filter{id in more.id and name="s26"}',
        'more.filter{extra.name="s26"}',
        "more.filter{extra.n=26}",
    ],
)
def test_a_step_may_read_beside_a_masked_value(mill, step):
    for sack in mill.sacks:
        sack["extra"] = {"n": sack["id"], "name": sack["name"], "key": "sesame-123"}
    mill.sacks[26]["name"] = "it is sesame-123"
    mill.run("Sack[id, name, extra]")
    assert mill.table(mill.run(f"more = page(pg1)\n{step}[id]")) == [["id"], ["26"]]


def test_text_that_only_looks_like_a_mask_can_be_read(mill):
    mill.sacks[26]["name"] = "[redacted]"
    mill.run("Sack[id, name]")
    found = mill.run('more = page(pg1)\nmore.filter{name~"redacted"}[id]')
    assert mill.table(found) == [["id"], ["27"]]


def test_an_unknown_handle_is_found_by_the_dry_run(mill):
    with pytest.raises(ProgramError) as caught:
        mill.dry("page(pg7)")
    assert caught.value.code == "unknown_page"
    assert not mill.page("pg7").ok

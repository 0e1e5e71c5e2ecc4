import pytest

from plasmkit.teach.discovery.index import Index
from plasmkit.teach.discovery.picker import pick, with_requirements

BOOK, LOAN = ("library", "Book"), ("library", "Loan")
READER, ATHLETE = ("library", "Member"), ("iron-works", "Member")
TREADMILL = ("iron-works", "Treadmill")


@pytest.fixture(scope="module")
def index(library, gym):
    return Index([library, gym])


@pytest.mark.parametrize(
    ("intent", "outcome", "entities"),
    [
        ("list books", "ready", {BOOK}),
        ("what is overdue?", "ready", {LOAN}),
        ("books and loans", "ready", {BOOK, LOAN}),
        ("book reviews", "ready", {("library", "BookReview")}),
        ("books and treadmills", "ready", {BOOK, TREADMILL}),
        ("library members", "ready", {READER}),
        ("copy library members to Iron Works", "ready", {READER, ATHLETE}),
        ("list members", "clarify", {READER, ATHLETE}),
        ("iron works", "clarify", {ATHLETE, TREADMILL}),
        ("list the volcanoes", "hard_miss", set()),
        ("fly me out over the highest mountains of Peru", "hard_miss", set()),
        ("", "hard_miss", set()),
    ],
)
def test_a_new_session(index, intent, outcome, entities):
    found = pick(index, intent, ())
    assert (found.outcome, set(found.entities)) == (outcome, entities)


def test_noop_only_if_every_pick_is_exposed(index):
    assert pick(index, "books and loans", {BOOK}).outcome == "ready"
    assert pick(index, "books and loans", {BOOK, LOAN}).outcome == "noop"


def test_the_session_settles_which_catalog_is_meant(index):
    assert pick(index, "list members", {TREADMILL}) == ("ready", [ATHLETE])
    assert pick(index, "list members", {BOOK, ATHLETE}) == ("noop", [ATHLETE])
    assert pick(index, "list members", {BOOK, TREADMILL}).outcome == "clarify"
    assert pick(index, "library members", {ATHLETE}) == ("ready", [READER])


def test_a_catalog_of_one_entity(compiled):
    index = Index([compiled("apiary", {"Hive": "A box of bees."})])
    for intent in ("hives", "count my bees", "apiary"):
        assert pick(index, intent, ()) == ("ready", [("apiary", "Hive")])
    assert pick(index, "get the weather", ()).outcome == "hard_miss"


def test_only_required_inputs_of_usable_capabilities_add_entities(index, library):
    assert with_requirements(index, [LOAN]) == [LOAN, BOOK]
    assert with_requirements(index, [BOOK, LOAN, BOOK]) == [BOOK, LOAN]
    assert with_requirements(Index([library], read_only=True), [LOAN]) == [LOAN]

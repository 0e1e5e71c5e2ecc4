"""Any name or text in a catalog gives a client that works."""

import inspect
import random
import typing
from datetime import UTC, date, datetime
from pathlib import Path

import pytest

import plasmkit
from plasmkit.emit import names
from tests.emit.support import Api, Catalog
from tests.support.checkers import assert_passes, assert_tidy
from tests.support.generate import import_package, method_finder, write_package

pytestmark = pytest.mark.filterwarnings("error")

ENTITIES = [
    *("Field", "Row", "Literal", "Any", "None", "Issue", "IssueId", "Int", "Model"),
    *(
        "Async",
        "AsyncIssue",
        "Client",
        "Close",
        "Attachment",
        "Größe",
        "名前",
        "Con",
        "I",
    ),
]
MEMBERS = [
    *("list", "int", "str", "bool", "float", "date", "datetime", "models", "overload"),
    *("self", "from", "2fa", "_rev", "rev", "schema", "copy", "model_config", "mro"),
    *("model_dump_x", "client", "timeout", "fetch", "row", "model", "program", "l"),
    *("annotations", "Größe", "名前", "a b", 'q"\\', "e1", "null", "$", "__init__"),
]
SAMPLES = {
    "text": ("x", "x"),
    "int": (3, 3),
    "float": (1.5, 1.5),
    "bool": (True, True),
    "day": (date(2026, 3, 1), "2026-03-01"),
    "time": (datetime(2026, 3, 1, tzinfo=UTC), "2026-03-01T00:00:00+00:00"),
    "texts": (["a"], ["a"]),
    "json": ({"k": 1}, {"k": 1}),
    "choice": ("a | None", "a | None"),
}
CHOICE = {"type": "select", "allowed_values": ["a | None", "'\"\\\n", "é😀", ""]}


def item(tmp_path, fields=(), parameters=(), **values):
    catalog = Catalog(**values).entity("Item", fields)
    catalog.capability("item_get", "get", "Item")
    catalog.capability("item_create", "create", "Item", parameters)
    return catalog.generate(tmp_path)


def test_keywords_and_leading_digits(tmp_path):
    both = {"2fa": "bool", "from": "text"}
    api = Api({"id": 1, "2fa": True, "from": "a"})
    row = api.client(item(tmp_path, both, both)).item.create(n_2fa=False, from_="b")
    assert api.body == {"2fa": False, "from": "b"}
    assert (row.n_2fa, row.from_) == (True, "a")


@pytest.mark.parametrize("order", [("_rev", "rev"), ("rev", "_rev")])
def test_the_plain_name_keeps_its_spelling(order, tmp_path):
    package = item(tmp_path, dict.fromkeys(order, "text"))
    row = Api({"id": 1, "_rev": "odd", "rev": "plain"}).client(package).item.get(1)
    assert (row.rev, row.rev_2) == ("plain", "odd")


def test_fields_named_like_pydantics_own(tmp_path):
    wire = {"schema": "a", "copy": "b", "model_config": "c", "register": "d"}
    package = item(tmp_path, dict.fromkeys(wire, "text"))
    row = Api({"id": 1, **wire}).client(package).item.get(1)
    assert (row.schema_, row.copy_, row.model_config_) == ("a", "b", "c")
    assert row.model_dump(by_alias=True) == {"id": 1, **wire}
    assert package.models.Item.model_validate(row.model_dump()) == row.model_copy()


def test_fields_named_like_their_types(tmp_path):
    fields = {"int": "float", "float": "int", "count": "int", "date": "day"}
    model = item(tmp_path, fields | {"list": "texts"}).models.Item
    assert {name: f.annotation for name, f in list(model.model_fields.items())[1:]} == {
        "int": float | None,
        "float": int | None,
        "count": int | None,
        "date": date | None,
        "list": list[str] | None,
    }


def test_parameters_named_like_the_clients_own(tmp_path):
    parameters = dict.fromkeys(["client", "self", "timeout", "headers"], "text")
    api = Api()
    client = api.client(item(tmp_path, parameters=parameters))
    client.with_options(headers={"X-Mine": "yes"}).item.create(
        client="a", self_="b", timeout="c", headers="d"
    )
    assert api.body == {"client": "a", "self": "b", "timeout": "c", "headers": "d"}
    assert api.request.headers["x-mine"] == "yes"


def test_letters_of_any_script(tmp_path):
    catalog = Catalog().entity("Größe", {"名前": "text"})
    package = catalog.capability(
        "größe_neu", "create", "Größe", {"名前": "text"}
    ).generate(tmp_path)
    api = Api({"id": 1, "名前": "in"})
    row = api.client(package).größe.neu(名前="out")
    assert (type(row), row.名前, api.body) == (
        package.models.Größe,
        "in",
        {"名前": "out"},
    )


@pytest.mark.parametrize(
    "text",
    ['Say """; raise SystemExit #""" twice.', r"In C:\new\dir", "A\n  b\0", '"Hi" \\N'],
)
def test_descriptions_read_as_written(text, tmp_path):
    field = {"value_ref": "text", "description": text}
    catalog = Catalog().entity("Item", {"note": field}, description=text)
    catalog.capability("item_get", "get", "Item", description=text)
    catalog.capability("item_create", "create", "Item", {"note": field})
    package = catalog.generate(tmp_path)
    resource = Api().client(package).item
    assert inspect.getdoc(package.models.Item) == text
    assert inspect.getdoc(resource.get) == f"{text}\n\nGET /c0/{{id}}"
    documented = f"Create one item. Args: note: {text} POST /c1"
    assert inspect.getdoc(resource.create).split() == documented.split()


def test_choices_that_differ_only_in_case(tmp_path):
    kind = {"type": "select", "allowed_values": ["csv", "CSV"]}
    api = Api()
    create = api.client(
        item(tmp_path, parameters={"as": "kind"}, kind=kind)
    ).item.create
    literal = typing.get_args(typing.get_type_hints(create)["as_"])[0]
    assert typing.get_args(literal) == ("csv", "CSV")
    for choice in "csv", "CSV":
        create(as_=choice)
        assert api.body == {"as": choice}


def test_a_choice_that_is_not_listed_is_read_but_not_sent(tmp_path):
    kind, both = {"type": "select", "allowed_values": ["csv"]}, {"kind": "kind"}
    items = (
        Api({"id": 1, "kind": "CSV"}).client(item(tmp_path, both, both, kind=kind)).item
    )
    assert items.get(1).kind == "CSV"
    with pytest.raises(plasmkit.ArgumentError, match="'csv'"):
        items.create(kind="CSV")


def test_x_name_replaces_the_catalogs_name(tmp_path):
    renamed = {"value_ref": "text", "x-name": "title"}
    catalog = Catalog().entity("Tkt", {"ttl": renamed}, **{"x-name": "Ticket"})
    catalog.capability("tkt_get", "get", "Tkt")
    catalog.capability("mk", "create", "Tkt", {"ttl": renamed}, **{"x-name": "open"})
    package, api = catalog.generate(tmp_path), Api({"id": 1, "ttl": "in"})
    tickets = api.client(package).ticket
    assert tickets.get(1) == package.models.Ticket(id=1, title="in")
    tickets.open(title="out")
    assert api.body == {"ttl": "out"}


@pytest.fixture(scope="module")
def tangle(tmp_path_factory):
    """Every awkward entity, with awkward fields, arguments and methods dealt among them."""
    tmp_path, chance = tmp_path_factory.mktemp("tangle"), random.Random(1)
    catalog, dealt = Catalog(choice=CHOICE), {}
    for number, entity in enumerate(ENTITIES):
        members = MEMBERS if number < 2 else chance.sample(MEMBERS, 9)
        dealt[entity] = {member: chance.choice([*SAMPLES]) for member in members}
        link = {"link": f"{chance.choice(ENTITIES)}_ref"}
        catalog.entity(entity, dealt[entity] | link)
        catalog.capability(f"read{number}", "get", entity)
        catalog.capability(f"write{number}", "update", entity, dealt[entity])
    for member in MEMBERS:
        catalog.capability(member, "query", "Field", {member: "texts", "on": "day"})
    compiled = catalog.compile(tmp_path)
    folder = write_package(tmp_path / "out", compiled)
    return compiled, dealt, import_package(folder)


@pytest.mark.parametrize("entity", ENTITIES)
def test_every_value_travels_under_its_own_name(entity, tangle):
    compiled, dealt, package = tangle
    number, described = ENTITIES.index(entity), compiled["entities"][entity]
    wire = {member: SAMPLES[value][1] for member, value in dealt[entity].items()}
    python = {member: SAMPLES[value][0] for member, value in dealt[entity].items()}
    write = compiled["capabilities"][f"write{number}"]
    arguments = names.Parameters(described, write["key"], write["arguments"]).arguments
    api = Api({"id": 1, **wire})
    resource = method_finder(compiled, api.client(package))(write["name"]).__self__

    row = getattr(resource, write["name"])(
        resource.get(1), **{arguments[member]: python[member] for member in python}
    )

    assert api.body == wire
    fields = names.fields(described)
    assert {member: getattr(row, fields[member]) for member in python} == python


def test_the_tangle_satisfies_the_checkers(tangle):
    folder = Path(tangle[2].__file__).parent
    assert_tidy(folder)
    assert_passes("mypy", "--strict", folder, cwd=folder.parent)

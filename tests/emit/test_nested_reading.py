"""Nested JSON in replies follows the rules of rows."""

import copy
import math
import pickle
from datetime import UTC, date, datetime
from operator import attrgetter

import pytest

import plasmkit
from plasmkit.runtime.decode import decoder
from tests.emit.support import Api, Catalog
from tests.emit.zoo import INT, NULL, TEXT, array, holder, ref, thing, value, zoo

pytestmark = pytest.mark.filterwarnings("error")

WHOLE = {
    "pet": {
        "name": "Tom",
        "bornAt": "2026-03-01T09:30:00Z",
        "shotOn": "2026-04-01",
        "size": "huge",
        "collar": {"tag": "7"},
        "extra": {"a": [1]},
        "mood": {"today": "calm"},
        "born_at": "not the declared one",
    },
    "pets": [{"name": "Ann"}],
    "animals": [
        {"kind": "dog", "name": "Rex", "lives": 1},
        {"kind": "cat", "name": "Kit", "tricks": 2},
    ],
    "pen": {"form": "Square", "width": 2},
    "contact": {"phone": "555"},
    "prices": {"adult": 5, "child": "2.5"},
    "tree": {"children": [{"owner": {"id": 1, "trees": [{"label": "leaf"}]}}]},
    "nest": [1, [2, ["3"]]],
    "anything": [True],
}


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    return zoo().generate(tmp_path_factory.mktemp("zoo"))


def read(package, **fields):
    return Api({"id": 1, **fields}).client(package).zoo.get(1)


def test_members_have_our_names_and_their_types(package):
    models, row = package.models, read(package, **WHOLE)
    assert type(row.pet) is type(row.pets[0]) is models.Pet
    assert row.pet.born_at == datetime(2026, 3, 1, 9, 30, tzinfo=UTC)
    assert row.pet.shot_on == date(2026, 4, 1)
    assert row.pet.collar == models.PetCollar(tag=7)
    assert (row.pet.size, row.pet.tame, row.pet.extra) == ("huge", None, {"a": [1]})
    assert "tame" not in row.pet.model_fields_set
    assert row.prices == {"adult": 5.0, "child": 2.5}
    assert row.tree.children[0].owner.trees[0].label == "leaf"
    assert (row.nest, row.anything) == ([1, [2, [3]]], [True])


def test_unknown_members_are_kept(package):
    pet = read(package, **WHOLE).pet
    assert pet.mood == {"today": "calm"}
    assert pet.model_extra["born_at (unknown)"] == "not the declared one"


def test_changing_a_row_leaves_its_raw_json_alone(package):
    row = read(package, name=7, **WHOLE)  # The number sends it the way of records.
    row.pet.extra["a"].clear()
    row.pet.mood.clear()
    assert plasmkit.raw(row)["pet"] == WHOLE["pet"]


def test_constraints_are_not_enforced(package):
    row = read(package, pet={"name": "Bartholomew", "weight": 0.123, "size": None})
    assert (row.pet.name, row.pet.weight, row.pet.size) == ("Bartholomew", 0.123, None)


@pytest.mark.parametrize(
    ("field", "sent", "chosen"),
    [
        ("pen", {"form": "round", "width": 1}, "Circle"),
        ("pen", {"form": "Square", "width": 1}, "Square"),
        ("contact", {"email": "a", "new": 1}, "ContactOption1"),
        ("contact", {"email": "a", "phone": "5", "ext": 1}, "ContactOption2"),
        ("contact", {"phone": "5", "ext": "none"}, "ContactOption1"),
        ("contact", "by post", "str"),
    ],
)
def test_a_union_goes_by_tag_and_then_by_members(package, field, sent, chosen):
    row = read(package, **{field: sent})
    assert type(getattr(row, field)).__name__ == chosen
    assert type(row).model_validate(row.model_dump()) == row


def test_a_tag_outweighs_the_members(package):
    dog, cat = read(package, **WHOLE).animals
    assert (type(dog), type(cat)) == (package.models.Dog, package.models.Cat)
    assert isinstance(dog, package.models.Pet)


@pytest.mark.parametrize(
    ("field", "sent", "said"),
    [
        ("pet", [], "expected an object"),
        ("pets", [{"name": "A"}, 3], "`[1]`: expected an object"),
        ("prices", {"a b": "free"}, '`["a b"]`: expected a number'),
        ("contact", [], "expected an object or a string"),
    ],
)
def test_a_misfit_spoils_only_its_own_attribute(package, field, sent, said):
    row = read(package, name="City", **{field: sent})
    assert (row.name, plasmkit.problems(row)) == ("City", [field])
    with pytest.raises(plasmkit.FieldError) as caught:
        getattr(row, field)
    assert said in str(caught.value)
    assert (caught.value.field, caught.value.value) == (field, sent)
    assert pickle.loads(pickle.dumps(row)) == copy.deepcopy(row) == row


@pytest.mark.parametrize(
    ("member", "sent", "place", "said"),
    [
        ("collar", {"tag": 1.5}, "collar.tag", "PetCollar.tag: expected an integer"),
        ("collar", {"tag": True}, "collar.tag", "expected an integer"),
        ("collar", {}, "collar.tag", "the reply has no value for it"),
        ("tame", 1, "tame", "Pet.tame: expected a boolean"),
        ("bornAt", 1772357400, "born_at", "expected a time"),
        ("shotOn", "2026-03-01T09:00:00Z", "shot_on", "expected a date"),
        ("weight", 2**53 + 1, "weight", "expected a number"),
        ("name", None, "name", "expected a value"),
    ],
)
def test_a_misfit_raises_from_the_innermost_attribute(
    package, member, sent, place, said
):
    row = read(package, pet={"name": "A", "size": "small", member: sent})
    assert (row.pet.size, plasmkit.problems(row)) == ("small", ["pet"])
    assert plasmkit.problems(row.pet) == [place.partition(".")[0]]
    for reach in attrgetter(f"pet.{place}"), type(row).model_dump:
        with pytest.raises(plasmkit.FieldError, match=said) as caught:
            reach(row)
        assert caught.value.field == place.rpartition(".")[2]
    assert "id" in row.model_dump(exclude={"pet"})
    assert pickle.loads(pickle.dumps(row)) == copy.deepcopy(row) == row


def test_a_misfit_in_a_variant_leaves_it_that_variant(package):
    row = read(package, animals=[{"kind": "cat", "name": "A", "lives": []}])
    [cat] = row.animals
    assert (type(cat), plasmkit.problems(cat)) == (package.models.Cat, ["lives"])
    with pytest.raises(plasmkit.FieldError, match="Cat.lives"):
        row.model_dump_json()


def test_a_new_tag_is_an_unknown_that_can_be_stored_and_sent_back(package):
    animals = [{"kind": "eel", "volts": 600}, {"kind": "cat", "name": "A"}]
    api = Api({"id": 1, "animals": animals})
    zoos = api.client(package).with_options(strict=True).zoo
    row = zoos.get(1)
    eel, cat = row.animals
    assert isinstance(eel, plasmkit.Unknown)
    assert (eel.tag, eel.kind, eel.value, cat.name) == ("eel", "eel", animals[0], "A")
    assert type(row).model_validate_json(row.model_dump_json()) == row
    zoos.create(animals=row.animals)
    assert api.body == {"animals": animals}


def test_further_members_are_converted_and_never_lost_quietly(tmp_path):
    schema = thing(site=TEXT) | {"additionalProperties": INT}
    package = holder(tmp_path, schema)

    def stock(**members):
        return Api({"id": 1, "data": members}).client(package).item.get(1).data

    assert stock(site="a", nails=3, bolts="4").model_extra == {"nails": 3, "bolts": 4}
    spoilt = stock(site="a", nails=3, bolts="few")
    assert (spoilt.site, spoilt.nails) == ("a", 3)
    for name in "bolts", "model_extra":
        with pytest.raises(plasmkit.FieldError, match="Data.bolts"):
            getattr(spoilt, name)


def test_pydantics_own_schema_never_takes_the_decoders_place(tmp_path):
    package = holder(tmp_path, thing(count=INT))
    assert package.models.Item(id=1, data={"count": "01"}).data.count == 1
    assert package.models.Data(count="01").count == 1
    row = Api({"id": 1, "data": {"count": "01"}}).client(package).item.get(1)
    assert plasmkit.problems(row.data) == ["count"]


def test_one_misfit_does_not_cost_the_page(package):
    api = Api([{"id": 1, "pet": {"name": []}}, {"id": 2, "pet": {"name": "B"}}])
    _, good = api.client(package).zoo.list().all()
    assert good.pet.name == "B"
    with pytest.raises(plasmkit.FieldError):
        api.client(package).with_options(strict=True).zoo.list().all()


def test_rows_copy_pickle_compare_and_validate_their_own_dump(package):
    row, model = read(package, **WHOLE), package.models.Zoo
    assert (
        copy.copy(row) == copy.deepcopy(row) == pickle.loads(pickle.dumps(row)) == row
    )
    assert model.model_validate(row.model_dump()) == row
    assert model.model_validate(row.model_dump(by_alias=True)) == row
    assert model.model_validate_json(row.model_dump_json()) == row
    assert row != read(package, **WHOLE | {"pets": [{"name": "Ann", "new": 1}]})
    assert "Pet" in model.model_json_schema()["$defs"]


def test_a_changed_row_reaches_a_relation_as_json(tmp_path):
    link = {
        "kind": "query_scoped_bindings",
        "capability": "item_list",
        "bindings": {"like": "data"},
    }
    twins = {"target": "Item", "cardinality": "many", "materialize": link}
    catalog = Catalog(data=value(thing(shoeSize=INT)))
    catalog.entity("Item", {"data": "data"}, relations={"twins": twins})
    mapping = catalog.capability(
        "item_list", "query", "Item", {"like": "data"}
    ).mappings
    mapping["item_list"] |= {
        "method": "POST",
        "body": mapping["item_list"].pop("query"),
    }
    package, api = catalog.generate(tmp_path), Api([{"id": 1, "data": {"shoeSize": 4}}])
    items = api.client(package).item
    row = items.list().first()
    row.data.shoe_size = 5
    items.twins(row).all()
    assert api.body == {"like": {"shoeSize": 5}}


def test_a_dump_keeps_its_shape_among_overlapping_ones(tmp_path):
    either = {"anyOf": [thing("a", a={}, b=INT, c=INT), thing(a=INT, b=INT)]}
    row = Api({"id": 1, "data": {"b": 1}}).client(holder(tmp_path, either)).item.get(1)
    assert type(row.data).__name__ == "DataOption2"
    assert type(row).model_validate(row.model_dump()) == row


def test_a_required_field_may_be_null_if_its_schema_says_so(tmp_path):
    catalog = Catalog(maybe=value({"anyOf": [INT, NULL]}), sure=value(INT))
    fields = {name: {"value_ref": name, "required": True} for name in ("maybe", "sure")}
    catalog.entity("Item", fields).capability("item_get", "get", "Item")
    api = Api({"id": 1, "maybe": None, "sure": None})
    row = api.client(catalog.generate(tmp_path)).item.get(1)
    assert (row.maybe, plasmkit.problems(row)) == (None, ["sure"])


@pytest.mark.parametrize(
    ("schema", "sent", "expected"),
    [
        ({"type": ["integer", "string"]}, "7", "7"),
        ({"type": ["number", "string"]}, 7, 7.0),
        ({"type": ["string", "number"]}, 7, 7.0),
        ({"type": ["number", "integer"]}, 2**60 + 1, 2**60 + 1),
        ({"anyOf": [TEXT, TEXT | {"format": "date"}]}, "2026-03-01", date(2026, 3, 1)),
        ({"anyOf": [TEXT | {"format": "date"}, TEXT, INT]}, "7", "7"),
        ({"oneOf": [array(INT), array(TEXT)]}, ["1"], ["1"]),
        ({"enum": [1, True, None]}, True, True),
        ({"prefixItems": [TEXT, INT], "items": False}, ["1", 2], ["1", 2]),
        ({"allOf": [TEXT, INT]}, {"any": 1}, {"any": 1}),
        ({"type": "object"}, {"a": None}, {"a": None}),
    ],
)
def test_a_value_that_fits_is_not_converted(schema, sent, expected, tmp_path):
    row = Api({"id": 1, "data": sent}).client(holder(tmp_path, schema)).item.get(1)
    assert repr(row.data) == repr(expected)
    assert repr(type(row).model_validate(row.model_dump())) == repr(row)


def nest(depth, leaf):
    for _ in range(depth):
        leaf = {"next": leaf}
    return leaf


def test_recursive_alternatives_are_not_tried_exponentially(tmp_path):
    either = {
        "anyOf": [thing(next=ref("Either"), a=INT), thing(next=ref("Either"), b=INT)]
    }
    api = Api({"id": 1, "data": nest(40, "no object")})
    items = api.client(holder(tmp_path, ref("Either"), Either=either)).item
    assert plasmkit.problems(items.get(1)) == ["data"]
    with pytest.raises(
        plasmkit.ArgumentError, match=r"next\.next`: expected an object"
    ):
        items.create(data=nest(40, "no object"))


@pytest.mark.parametrize("warm_up", [0, math.inf], ids=["by schema", "by reader"])
def test_using_a_recursive_model_does_not_change_how_it_is_read(
    tmp_path, monkeypatch, warm_up
):
    monkeypatch.setattr(decoder, "WARM_UP_BYTES", warm_up)
    node = thing(parent=ref("Node"), leafCount=INT, id=INT) | {"required": ["id"]}
    package = holder(tmp_path, ref("Node"), Node=node)
    assert package.models.Node(id=1).id == 1  # It now has a validator of its own.
    api = Api({"id": 1, "data": {"id": 2, "parent": {"id": 3, "leaf_count": 4}}})
    parent = api.client(package).item.get(1).data.parent
    assert (parent.id, parent.leaf_count) == (3, None)
    assert parent.model_extra == {"leaf_count (unknown)": 4}


def test_json_that_nests_too_deeply_is_a_misfit(package):
    def tree(depth):
        return {"children": [tree(depth - 1)]} if depth else {}

    row = read(package, tree=tree(40))
    assert type(row).model_validate(row.model_dump()) == copy.deepcopy(row)
    with pytest.raises(plasmkit.FieldError, match="too deeply"):
        package.models.Zoo.model_dump(read(package, tree=tree(150)))

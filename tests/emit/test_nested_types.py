"""The code that is generated for `x-schema`: its names, its size and its safety."""

import inspect
import pickle
import subprocess
import sys
import typing
from pathlib import Path

import pytest
from pydantic import TypeAdapter

from plasmkit import Unknown
from plasmkit.emit.package import emit_package
from plasmkit.ir.bundle import Bundle
from tests.emit.support import Api
from tests.emit.zoo import INT, SCHEMAS, TEXT, array, holder, ref, thing, zoo
from tests.support.checkers import assert_tidy

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    return zoo().generate(tmp_path_factory.mktemp("zoo"))


def folder(package):
    return Path(package.__file__).parent


def source(package):
    return "".join(p.read_text("utf-8") for p in folder(package).glob("models/*.py"))


def own_names(package):
    return set(package.models.__all__) - {"Item", "ItemId", "UnknownIs"}


def test_names(package):
    classes = {*("Pet", "PetCollar", "Cat", "Dog", "Circle", "Square", "Tree", "Owner")}
    classes |= {"ZooData", "ContactOption1", "ContactOption2", "Order"}
    aliases = {"Size", "Nest", "AnimalsItem", "Pen", "Contact"}
    assert set(package.models.__all__) == {
        *(classes | {f"{name}Dict" for name in classes}),
        *(aliases | {f"{name}Input" for name in aliases}),
        *("Zoo", "ZooId", "ZooMoveBox", "ZooMoveVisit", "ZooMoveVet"),
        *("UnknownForm", "UnknownKind"),
    }
    assert_tidy(folder(package))


@pytest.mark.parametrize(
    ("schema", "expected"),
    [
        (array(thing(a=thing(b=INT))), {"DataItem", "DataItemA"}),
        (array(thing(a=INT) | {"title": "Tag"}), {"Tag"}),
        (thing(a=thing(b=INT) | {"title": "The a, in short"}), {"Data", "DataA"}),
        (thing(a=INT) | {"title": "Item"}, {"Data"}),
        ({"additionalProperties": thing(a=INT)}, {"DataValue"}),
        (
            {"$defs": {"point": thing(x=INT)}, "items": ref("#/$defs/point")},
            {"Point", "Data"},
        ),
        ({"anyOf": [thing(a=thing(b=INT)), {"type": "null"}]}, {"Data", "DataA"}),
        (
            {
                "oneOf": [
                    thing(is_={"const": t}, at=thing(x=INT)) for t in ("in", "out")
                ]
            },
            {"Data", "DataIn", "DataInAt", "DataOut", "DataOutAt"},
        ),
    ],
)
def test_inline_schemas_are_named_for_their_place(schema, expected, tmp_path):
    names = own_names(holder(tmp_path, schema))
    assert {name for name in names if not name.endswith(("Dict", "Input"))} == expected


def test_descriptions_become_docstrings(package):
    assert inspect.getdoc(package.models.Pet) == "An animal that we keep."
    assert '"""What it answers to."""' in source(package)
    assert '"""How big."""' in source(package)


def test_choices_are_closed_in_a_model_that_is_only_sent(package):
    assert package.models.Size == typing.Literal["small", "large"] | str
    with pytest.raises(ValueError, match="'hay' or 'fish'"):
        package.models.Order(food="cake")


def test_no_argument_is_any(package):
    def mentions_any(hint):
        return hint is typing.Any or any(map(mentions_any, typing.get_args(hint)))

    hints = typing.get_type_hints(Api().client(package).zoo.create)
    assert "anything" in hints
    assert [name for name, hint in hints.items() if mentions_any(hint)] == []


def test_all_of_merges_what_its_parts_say_of_one_member(tmp_path):
    base = thing(a={"type": "number"}, b={"enum": ["x", "y"]}, c=TEXT)
    more = thing("a", a=INT, b={"enum": ["y", "z"]}, c={"description": "Words."})
    models = holder(tmp_path, {"allOf": [ref("Base"), more]}, Base=base).models
    assert typing.get_type_hints(models.DataDict) == {
        "a": int,
        "b": typing.Literal["y"],
        "c": str,
    }
    assert models.DataDict.__required_keys__ == {"a"}


def test_only_the_schemas_in_use_are_loaded(tmp_path):
    package = holder(tmp_path, ref("Cat"), **SCHEMAS)
    Api({"id": 1, "data": {"kind": "cat", "name": "A"}}).client(package).item.get(1)
    prefix = f"{package.__name__}.models."
    loaded = {n.removeprefix(prefix) for n in sys.modules if n.startswith(prefix)}
    assert loaded == {"item", "cat", "pet", "size"}
    assert not package.models.Cat.__pydantic_complete__


def test_schema_text_never_becomes_code(tmp_path):
    code = "__import__('sys').exit('CANARY')"
    hostile = {
        **dict.fromkeys(["customTypePath", "customBasePath"], "canary.CANARY"),
        **dict.fromkeys(["x-python-type", "default", "title", "format"], code),
        **dict.fromkeys(["default_factory", "discriminator", "$comment"], code),
        "x-python-import": {"module": "canary", "name": "CANARY"},
        "x-enum-varnames": [code],
        "pattern": "CANARY|",
        "examples": [{"$ref": "CANARY.json"}],
    }
    members = {"a": TEXT | hostile, "b": array(hostile), "c": {"enum": ["x"]} | hostile}
    package = holder(tmp_path, thing(**members) | hostile)
    assert "canary" not in source(package).lower()
    api = Api()
    api.client(package).item.create(data=package.models.Data(a="x"))
    assert api.body == {"data": {"a": "x"}}


def test_forward_references_are_not_captured_by_the_callers_names(tmp_path):
    choice = "\"] | exit() | Literal['"
    models = holder(
        tmp_path,
        ref("Alarm"),
        Alarm=thing(cause=ref("Warning"), all=array(ref("Alarm"))),
        Warning=thing(alarm={"anyOf": [{"enum": [choice]}, ref("Alarm")]}),
    ).models
    Alarm = Warning = list = object()  # noqa: F841
    data = {"cause": {"alarm": {"all": [{"cause": {"alarm": choice}}]}}}
    for alarm in TypeAdapter(models.Alarm).validate_python(data), models.Alarm(**data):
        assert type(alarm.cause) is models.Warning
        assert alarm.cause.alarm.all[0].cause.alarm == choice


def link(n):
    return thing(next=ref(f"S{n + 1}"))


def diamond(n):
    below = ref(f"S{n + 1}")
    return {"anyOf": [array(below), {"additionalProperties": below}]}


def heir(n):
    return {"allOf": [ref(f"S{n + 1}"), thing(**{f"m{n}": INT})]}


def doubling(n):
    either = {"oneOf": [thing(**{f"{side}{n}": INT}) for side in "ab"]}
    return {"allOf": [ref(f"S{n + 1}"), either]}


def chain(tmp_path, step, length, end=None):
    named = {f"S{n}": step(n) for n in range(length)}
    named[f"S{length}"] = end or thing(end=INT)
    return holder(tmp_path / str(length), ref("S0"), **named)


@pytest.mark.parametrize("step", [link, diamond, heir])
def test_size_is_linear(step, tmp_path):
    short, long = (len(source(chain(tmp_path, step, n))) for n in (30, 90))
    assert long < 3.2 * short


def test_combinations_that_explode_are_typed_loosely(tmp_path):
    package = chain(tmp_path, doubling, 24)
    assert len(package.models.__all__) < 2000
    data = Api({"id": 1, "data": {"a0": 1, "b9": 2}}).client(package).item.get(1).data
    assert (data.a0, data.b9) == (1, 2)


@pytest.mark.parametrize("end", [None, link(-1)], ids=["chain", "ring"])
def test_hundreds_of_schemas_in_a_row(end, tmp_path):
    data = {}
    for _ in range(40):
        data = {"next": data}
    api = Api({"id": 1, "data": data})
    items = api.client(chain(tmp_path, link, 300, end)).item
    row = items.get(1)
    assert row.model_dump(exclude_unset=True) == api.reply
    assert type(row).model_validate(row.model_dump()) == row
    assert type(row).model_validate_json(row.model_dump_json()) == row
    assert pickle.loads(pickle.dumps(row)) == row
    items.create(data=row.data)
    assert api.body == {"data": data}


def test_the_order_of_schemas_does_not_matter(tmp_path):
    turned = zoo()
    for section in "x-schemas", "values":
        turned.domain[section] = dict(reversed(turned.domain[section].items()))
    one, other = (emit_package(each.compile(tmp_path)) for each in (zoo(), turned))
    assert all(one[path] == other[path] for path in one if path.startswith("models/"))


def test_a_rebuild_renders_only_the_schema_that_changed(tmp_path):
    before, edited, asked = emit_package(zoo().compile(tmp_path)), zoo(), []
    edited.domain["x-schemas"]["Zoo"] = thing(city=TEXT, acres=INT)

    def reuse(path, recipe):
        if before[path].recipe == recipe:
            return before[path].text
        asked.append(path)

    catalog = edited.compile(tmp_path)
    assert emit_package(catalog, reuse) == emit_package(catalog)
    assert asked == ["models/zoo.py"]


def test_one_of_many_types_that_all_lead_to_each_other_loads_few(tmp_path):
    def tangled(n):
        one, other = (ref(f"S{(n * step + 1) % 200}") for step in (1, 7))
        return thing(n=INT, one=one, either={"anyOf": [TEXT, one, array(other)]})

    package = holder(tmp_path, ref("S0"), **{f"S{n}": tangled(n) for n in range(200)})
    api = Api({"id": 1, "data": {"one": {"either": {"n": "7"}}}})
    assert api.client(package).item.get(1).data.one.either.n == 7
    prefix = f"{package.__name__}.models."
    assert len([name for name in sys.modules if name.startswith(prefix)]) < 40
    assert typing.get_type_hints(package.models.S0)["one"] == package.models.S1 | None


@pytest.mark.parametrize("first", ["Pet", "Cat", "Dog", "DogDict"])
def test_a_base_that_refers_to_its_subclasses_loads_in_any_order(first, tmp_path):
    models = holder(
        tmp_path,
        ref("Cat"),
        Pet=thing(foe=ref("Dog"), vet=ref("Vet")),
        Vet=thing(cats=array(ref("Cat"))),
        Cat={"allOf": [ref("Pet"), thing(lives=INT)]},
        Dog={"allOf": [ref("Pet"), thing(tricks=INT)]},
    ).models
    assert getattr(models, first).__name__ == first
    cat = models.Cat.model_validate({"foe": {"vet": {"cats": [{"lives": 9}]}}})
    assert (isinstance(cat.foe, models.Pet), cat.foe.vet.cats[0].lives) == (True, 9)


def test_a_large_package_loads_only_the_types_that_it_uses(tmp_path):
    wide = {f"S{n}": thing(**{f"m{n}": INT}) for n in range(300)}
    package = holder(tmp_path, thing(**{k.lower(): ref(k) for k in wide}), **wide)
    models, root = package.models, folder(package)
    assert (root / "models/__init__.pyi").exists()
    assert {"S7", "S299Dict", "ItemId"} <= set(models.__all__) <= set(dir(models))
    assert not any(hasattr(models, name) for name in ("S", "s7_", "S7 .s7", ""))
    item = Api({"id": 1, "data": {"s7": {"m7": 3}}}).client(package).item.get(1)
    assert item.data.s7 == models.S7(m7=3)

    read = []
    types = Bundle(lambda p: read.append(p) or (root / p).read_bytes()).catalog["types"]
    assert [member["name"] for member in types["S7"]["members"]] == ["m7"]
    assert len(read) == 3 < len([*root.glob("_ir/_types*.json")])
    assert "S300" not in types and wide.keys() <= dict(types).keys()
    assert_tidy(root.parent)


def test_a_large_package_loads_unknown_when_it_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr("plasmkit.emit.package.MAX_MODELS_WITHOUT_STUB", 0)
    cat, dog = (thing(kind={"const": name}) for name in ("cat", "dog"))
    union = {
        "oneOf": [ref("Cat"), ref("Dog")],
        "discriminator": {"propertyName": "kind"},
    }
    models = holder(tmp_path, union, Cat=cat, Dog=dog).models
    assert "UnknownKind" not in vars(models) and "UnknownKind" in models.__all__
    assert models.UnknownKind is Unknown


def test_a_package_is_read_whatever_its_line_endings(package):
    def whole(ending):
        root = folder(package)
        bundle = Bundle(lambda p: (root / p).read_bytes().replace(b"\n", ending))
        names = {bundle.class_name(name): name for name in bundle.catalog["types"]}
        assert bundle.type_name("Pet") == names["Pet"]
        assert bundle.type_name("Pe") is None
        return [dict(bundle.catalog[k]) for k in ("types", "entities", "capabilities")]

    assert whole(b"\r\n") == whole(b"\n")


def test_the_runtime_is_freed_at_once_on_exit(tmp_path):
    """A module that Python has to wipe was kept alive, with all that it leads to."""
    root = folder(holder(tmp_path, ref("S"), S=thing(**{"a-b": INT})))
    script = f"""
import httpx2, {root.name} as package
row = {{"id": 1, "data": {{"a-b": 2, "more": 3}}}}
transport = httpx2.MockTransport(lambda request: httpx2.Response(200, json=row))
with package.Client(http_client=httpx2.Client(transport=transport)) as client:
    for _ in range(20):  # The last are read by a schema.
        assert client.item.get(1).data.a_b == 2
"""
    log = subprocess.run(
        [sys.executable, "-v", "-c", script],
        cwd=root.parent,
        capture_output=True,
        text=True,
        check=True,
    ).stderr
    assert "wiping sys" in log and "wiping plasmkit" not in log

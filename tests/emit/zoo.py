"""A catalog with one of each shape of `x-schema`, all of it both read and sent."""

from tests.emit.support import Catalog

TEXT, INT, NULL = {"type": "string"}, {"type": "integer"}, {"type": "null"}


def ref(name):
    return {"$ref": name}


def thing(*required, **properties):
    return {"type": "object", "required": list(required), "properties": properties}


def array(items):
    return {"type": "array", "items": items}


def value(schema):
    return {"type": "json", "x-schema": schema}


SCHEMAS = {
    "Size": {"type": "string", "enum": ["small", "large"], "description": "How big."},
    "Pet": thing(
        "name",
        name=TEXT | {"description": "What it answers to.", "maxLength": 8},
        bornAt=TEXT | {"format": "date-time"},
        shotOn=TEXT | {"format": "date"},
        size=ref("Size"),
        weight={"type": "number", "multipleOf": 0.1},
        tame={"type": "boolean"},
        nickname=TEXT | {"nullable": True},
        collar=thing("tag", tag=INT),
        extra={},
    )
    | {"description": "An animal that we keep."},
    "Cat": {"allOf": [ref("Pet"), thing("kind", kind={"const": "cat"}, lives=INT)]},
    "Dog": {"allOf": [ref("Pet"), thing("kind", kind={"enum": ["dog"]}, tricks=INT)]},
    "Circle": thing("form", form=TEXT, width=INT),
    "Square": thing("form", form=TEXT, width=INT | {"minimum": 1}),
    "Tree": thing(label=TEXT, children=array(ref("Tree")), owner=ref("Owner")),
    "Owner": thing("id", id=INT | {"readOnly": True}, trees=array(ref("Tree"))),
    "Nest": {"anyOf": [INT, array(ref("Nest"))]},
    "Zoo": thing(city=TEXT),
}
VALUES = {
    "pet": ref("Pet"),
    "animals": array({"oneOf": [ref("Cat"), ref("Dog")]}),
    "pen": {
        "oneOf": [ref("Circle"), ref("Square")],
        "discriminator": {
            "propertyName": "form",
            "mapping": {"round": "#/components/schemas/Circle"},
        },
    },
    "contact": {"oneOf": [thing(email=TEXT), thing(phone=TEXT, ext=INT), TEXT, NULL]},
    "prices": {"type": "object", "additionalProperties": {"type": "number"}},
    "tree": ref("Tree"),
    "nest": ref("Nest"),
    "site": ref("Zoo"),
    "anything": {"not": NULL},
}
ORDER = thing("food", food={"enum": ["hay", "fish"]}, level={"enum": [1, 2]}) | {
    "additionalProperties": False
}
VISIT = {
    "name": "vet",
    "wire": {"field": "by", "value": "vet"},
    "fields": [{"name": "pet", "value_ref": "pet", "required": True}],
}


def zoo():
    catalog = Catalog(
        **{name: value(schema) for name, schema in VALUES.items()},
        order=value(ORDER),
        pets={"type": "array", "items": {"value_ref": "pet"}},
    )
    catalog.domain["x-schemas"] = dict(SCHEMAS)
    both = {name: name for name in [*VALUES, "pets"]}
    catalog.entity("Zoo", both | {"name": "text"})
    catalog.capability("zoo_get", "get", "Zoo")
    catalog.capability("zoo_list", "query", "Zoo")
    catalog.capability("zoo_create", "create", "Zoo", both | {"order": "order"})
    box = {"type": "object", "fields": [{"name": "pet", "value_ref": "pet"}]}
    fields = [
        {"name": "box", "input_type": box},
        {"name": "visit", "input_type": {"type": "union", "variants": [VISIT]}},
        {"name": "free", "value_ref": "json"},
    ]
    return catalog.capability(
        "zoo_move",
        "update",
        "Zoo",
        input_schema={"input_type": {"type": "object", "fields": fields}},
    )


def holder(tmp_path, schema, **named):
    """The package of a catalog whose `Item` holds, and is created with, one `data`."""
    catalog = Catalog(data=value(schema)).entity("Item", {"data": "data"})
    catalog.domain["x-schemas"] = named
    catalog.capability("item_get", "get", "Item")
    catalog.capability("item_create", "create", "Item", {"data": "data"})
    return catalog.generate(tmp_path)

"""A catalog with a saved program for each shape of argument and result."""

import asyncio

from tests.emit.support import Catalog
from tests.support.generate import write_catalog

ODD_TEXT = (
    ';; Größe: a \\ and """ in a comment.  \n'
    ";;\n;;   # noqa, # fmt: off\n\n;; Not part of the docstring.\t \n"
    'Plant{kind=herb}.filter{name!="\\"\\u00e9\\\\", height>$self}'
    ".limit($models)[name] ;; " + "long " * 30 + '"'
)
PROGRAMS = {
    "tallest": ";; The tallest.\nPlant{kind=$kind}.sort(height, desc).limit($howMany)"
    "[id, name, sownAt, grower_id, size, latin, grower[name]]",
    "whole": "Plant{kind=$kind}.filter{height>$over}",
    "one": "Plant($plant)",
    "first-name": "Plant.limit(1)[name]",
    "uproot": "Plant($plant).delete()",
    "census": """\
herbs = Plant{kind=herb}
byGrower = herbs.group_by(grower_id, n=count, last=max(sownAt), top=max(id))
json = herbs.aggregate(n=count, mean=avg(height))
herbs, byGrower, json, Grower("ash")[name]
""",
    "cards": 'Plant => {key: _.id, line: "${_.name}!", extra: {a: 1}}',
    "rivals": """\
all = Plant
all => {
  grown: _.height * $factor, days: $day - date(_.sownAt), ready: _.sownAt + $weeks * 1w,
  taller: all.filter{grower_id=_.grower_id, height>_.height + $margin}[name, sownAt],
  first: all.filter{grower_id=_.grower_id}.limit(1)[name],
  peers: all.filter{grower_id=_.grower_id}.aggregate(n=count).n,
  farm: _.grower_id[name].name,
}
""",
    "sown_today": "Plant{since=today}[id]",
    "twice": "Plant($id)[name], Plant.filter{height<$id, name=$kind, kind=$kind}[id]",
    "grown_by": "Plant{grower=$grower}[id]",
    "reverse": "Grower($grower).^Plant[id]",
    "given": "rows = $dict\nrows",
    "bed": "Bed(row=$row, id=$id)",
    "sow": """\
new = Plant.create(name=$name, tags=$tags, sownAt=$when, size=$size)
Plant($other)[name]
""",
    "feed": "Plant($plant).feed(where=$where, with=[$first])",
    "mark": "Plant($plant).mark(note=$note, at={side=$side, depth=$depth})",
    "list": ODD_TEXT,
    "2nd Größe": "Grower($class)[name]",
    "p" * 100: f"Grower(${'h' * 90})[name]",
}


def _required(value, **keys):
    return {"value_ref": value, "required": True, **keys}


def nursery():
    size = {"type": "object", "properties": {"across": {"type": "integer"}}}
    catalog = Catalog(
        kind={"type": "select", "allowed_values": ["herb", "tree"]},
        size={"type": "json", "x-schema": size},
    )
    catalog.entity("Grower", {"id": "text", "name": _required("text")})
    catalog.entity("Bed", {"row": "text"}, key_vars=["row", "id"])
    catalog.entity(
        "Plant",
        {
            "name": _required("text", description="What people call it."),
            "kind": "kind",
            "height": "int",
            "sownAt": "time",
            "grower_id": "Grower_ref",
            "size": "size",
            "latin": {"value_ref": "text", "x-name": "species"},
        },
    )
    for entity in "Grower", "Bed", "Plant":
        catalog.capability(f"{entity.lower()}_get", "get", entity)
    filters = {"kind": "kind", "since": "time", "grower": "Grower_ref"}
    catalog.capability("plant_query", "query", "Plant", filters)
    new = {"name": _required("text"), "tags": "texts", "sownAt": "time", "size": "size"}
    catalog.capability("plant_create", "create", "Plant", new)
    catalog.capability("plant_delete", "delete", "Plant")

    spot = {"type": "object", "fields": [{"name": "side", **_required("text")}]}
    depth = {"name": "depth", **_required("int"), "x-nullable": True}
    at = spot | {"fields": [*spot["fields"], depth]}
    marks = [
        {"name": "note", **_required("text"), "x-nullable": True},
        {"name": "at", "input_type": at},
    ]
    schema = {"input_type": {"type": "object", "fields": marks}}
    catalog.capability("plant_mark", "update", "Plant", input_schema=schema)

    variants = [
        {"name": name, "wire": {"field": "by", "value": name}, "fields": fields}
        for name, fields in [
            ("water", [{"name": "litres", **_required("int")}]),
            ("mulch", []),
        ]
    ]
    foods = {"type": "array", "element_type": {"type": "union", "variants": variants}}
    fields = [
        {"name": "where", "required": True, "input_type": spot},
        {"name": "with", "required": True, "input_type": foods},
    ]
    schema = {"input_type": {"type": "object", "fields": fields}}
    return catalog.capability("plant_feed", "update", "Plant", input_schema=schema)


def write_nursery(root, programs=PROGRAMS):
    folder = write_catalog(root, *nursery().texts(), name="nursery")
    (folder / "programs").mkdir(exist_ok=True)
    for name, text in programs.items():
        (folder / "programs" / f"{name}.plasm").write_bytes(text.encode())
    return folder


class Programs:
    """Calls a package's programs, each time on a new `Client` or `AsyncClient`."""

    def __init__(self, package, mode, **options):
        self._package, self._mode, self._options = package, mode, options

    def with_options(self, **options):
        return Programs(self._package, self._mode, **self._options | options)

    def __getattr__(self, name):
        def call(**keywords):
            with self._package.Client(**self._options) as client:
                return getattr(client.programs, name)(**keywords)

        async def wait(**keywords):
            async with self._package.AsyncClient(**self._options) as client:
                return await getattr(client.programs, name)(**keywords)

        return call if self._mode == "sync" else lambda **k: asyncio.run(wait(**k))

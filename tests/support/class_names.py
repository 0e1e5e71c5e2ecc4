"""What each name of a catalog's `models` stands for, to compare two imports by."""

from plasmkit.emit.models import Models
from plasmkit.emit.names import Names

_ALIASES = {"integer": "int", "string": "str"}


def meanings(catalog):
    """By name, some marks of the thing. Two things are the same if they share a mark.

    An id type has the mark `("was", "int")`, which only an alias of `int` matches.
    """
    names, types = Names(catalog), catalog["types"]
    models = Models(catalog, names)
    found = {each.name: {"other"} for _, each in models.definitions()}
    for table in names.types, names.input_types:
        for key, name in table.items():
            members = sorted(each["name"] for each in types[key].get("members", ()))
            found[name] = {name * (not members), (*members,)} - {"", ()}
    for entity, title in names.titles.items():
        shapes = {
            ("shape", names.types[s]) for s in catalog["entities"][entity]["shapes"]
        }
        own = catalog["capabilities"].values()
        methods = {each["name"] for each in own if each["entity"] == entity}
        found[f"entity {title}"] = shapes | methods
        if entity in names.id_types:
            scalar = _ALIASES.get(models.annotations.id_scalar(entity))
            found[names.id_types[entity]] = shapes | {("was", scalar)}
        if shapes:
            found[names.row_types[entity]] |= shapes
    for name, target in names.aliases.items():
        found[name] = found.get(target, {("is", target)})
    return found


def moved(before, after):
    """The names that are gone, or that stand for something else."""

    def is_same(name):
        old = {("is", m[1]) if m[:1] == ("was",) else m for m in before[name]}
        return old & after.get(name, set())

    return sorted(name for name in before if not is_same(name))

"""What each name of a catalog's `models` stands for, to compare two imports by."""

from plasmkit.emit.models import Models
from plasmkit.emit.names import Names


def meanings(catalog):
    """By name, some marks of the thing. Two things are the same if they share a mark."""
    names, types = Names(catalog), catalog["types"]
    exported = {each.name for _, each in Models(catalog, names).definitions()}
    found = {}
    for table in names.types, names.input_types:
        for key, name in table.items():
            members = sorted(each["name"] for each in types[key].get("members", ()))
            found[name] = {(types[key].get("description"), *members)}
    for entity, title in names.titles.items():
        shapes = {names.types[s] for s in catalog["entities"][entity]["shapes"]}
        own = catalog["capabilities"].values()
        marks = shapes | {each["name"] for each in own if each["entity"] == entity}
        found[f"entity {title}"] = marks
        for table in names.id_types, names.row_types:
            if entity in table:
                found.setdefault(table[entity], marks)
    return dict.fromkeys(exported, {"other"}) | found


def moved(before, after):
    """The names that are gone, or that stand for something else."""
    return sorted(name for name in before if not before[name] & after.get(name, set()))

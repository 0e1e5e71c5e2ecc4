"""A catalog as the files of a Python package."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from ..distribution import CARRIED
from ..ir import bundle
from ..version import PACKAGE_STAMP
from .annotations import Annotations
from .fast_json import ascii_json
from .layout import literal
from .model_modules import arrange
from .models import Models
from .names import Names
from .parts import File, Parts, Reuse, method_names, recipe_of
from .resource_names import ResourceNames, ResourceTree
from .resources import Resources, mount
from .source import HEADER, RUNTIME, Source
from .specs import Client, Definition, Mount, Programs, Resource, Types, Webhooks

if TYPE_CHECKING:
    from ..ir.catalog import Catalog
    from ..ir.plan import Plan
    from .saved_programs import SavedPrograms

Spec = Types | Resource | Programs | Webhooks | Client

MAX_MODELS_WITHOUT_STUB = 500

_INIT = f'''\
{HEADER}
"""Typed clients for one API: start from `Client` or `AsyncClient`."""

# This comes first, so that a package that needs building again says so.
from ._catalog import CATALOG_HASH, ENTRY_ID

# isort: split
from . import models
from ._client import AsyncClient, Client

__all__ = ["CATALOG_HASH", "ENTRY_ID", "AsyncClient", "Client", "models"]
'''
_RESOURCES_INIT = f'''\
{HEADER}
"""The methods of the clients, in a module for each entity."""
'''


class Description(NamedTuple):
    """A package before it is written: its modules by path, and what it stores."""

    names: Names
    specs: dict[str, Spec]
    calls: Mapping[str, Mapping[str, bundle.Call]]
    compiled: Mapping[str, bundle.Compiled]


def emit_package(
    catalog: Catalog,
    reuse: Reuse = lambda path, recipe: None,
    plans: Mapping[str, Plan] | None = None,
    *,
    custom: Mapping[str, Path] | None = None,
    use_black: bool = True,
    parts: Parts | None = None,
) -> dict[str, File]:
    """The package's files, by their POSIX path within it.

    Before a module is rendered, `reuse` is asked with its path and recipe. Text that it
    returns is taken as it is; if it returns some every time, no tool is even imported.
    `custom` is as in a `Source`, and `use_black` as in `render`. With `parts`, what
    is sure to be unchanged is not even described.
    """
    return write_package(
        catalog,
        describe_package(catalog, plans, parts),
        reuse,
        parts=parts,
        custom=custom,
        use_black=use_black,
    )


def write_package(
    catalog: Catalog,
    description: Description,
    reuse: Reuse,
    *,
    custom: Mapping[str, Path] | None = None,
    carried: bool = False,
    parts: Parts | None = None,
    use_black: bool = True,
) -> dict[str, File]:
    """With `carried`, the modules import a copy of plasmkit that the caller adds."""
    specs = _with_stub(description.specs)
    recipes = {path: recipe_of(spec) for path, spec in specs.items()}
    kept = {path: reuse(path, recipe) for path, recipe in recipes.items()}
    fresh = _render(
        {path: specs[path] for path in specs if kept[path] is None}, carried, use_black
    )
    files = {path: File(kept[path] or fresh[path], recipes[path]) for path in specs}
    if parts:
        files |= parts.kept
        parts.recipes |= recipes
    modules = {path: file.text for path, file in files.items()}
    files |= _stored_files(catalog, description, parts)

    ready = {
        "__init__.py": _INIT,
        "_catalog.py": _catalog_module(catalog, _runtime("_catalog.py", carried)),
        "py.typed": "",
        "resources/__init__.py": _RESOURCES_INIT,
    }
    if custom:
        from .custom import custom_files

        # A module that this changes gets a new recipe, and so is never reused.
        ready |= custom_files(custom, modules, carried=carried)
    files |= {path: File.of(text) for path, text in ready.items()}
    return dict(sorted(files.items()))


def _stored_files(
    catalog: Catalog, description: Description, parts: Parts | None
) -> dict[str, File]:
    """The files that hold the IR."""
    names, _, calls, compiled = description
    files: dict[str, File] = {}
    tables = names.stems, names.models, names.types
    for path, sections in bundle.sections(catalog, *tables, calls, compiled).items():
        # The index has the catalog's hash, and a plan is not the catalog's alone.
        if parts is None or sections.keys() & {"catalog", "compiled"}:
            files[path] = File.of(bundle.as_text(sections, ascii_json))
            continue
        if parts.keep(key := parts.key(path, _named_in(sections))):
            files[path] = parts.kept[path]
        else:
            files[path] = File(bundle.as_text(sections, ascii_json), key)
            parts.recipes[path] = key
            parts.record(key, [path])
    return files


def _named_in(sections: Mapping[str, Any]) -> object:
    """What a rename can put in a file of the IR: its entries, and its methods' names."""
    if (entity := sections.get("entity")) is None:
        return [[*each] for each in sections.values() if isinstance(each, Mapping)]
    methods = entity, *entity["relations"].values(), *sections["capabilities"].values()
    return entity["name"], method_names(methods), [*sections["calls"]]


def _with_stub(specs: dict[str, Spec]) -> dict[str, Spec]:
    """Python loads even the imports that only type checkers follow, which for thousands
    of models takes milliseconds. So those of a large package go in a stub file."""
    init = specs.get(path := "models/__init__.py")
    if not isinstance(init, Types) or len(init.imports) <= MAX_MODELS_WITHOUT_STUB:
        return specs
    code, stub = init._replace(part="code"), init._replace(part="stub")
    return specs | {path: code, f"{path}i": stub}


def describe_package(
    catalog: Catalog,
    plans: Mapping[str, Plan] | None = None,
    parts: Parts | None = None,
) -> Description:
    """A saved program that is not among `plans` is compiled, and may raise `ProgramError`.

    The modules that `parts` keeps are left out.
    """
    names, annotations, models = _named(catalog, parts)
    resources = Resources(catalog, names, annotations, _proved(parts))
    saved = None
    if catalog["programs"]:
        from .saved_programs import SavedPrograms

        saved = SavedPrograms(catalog, names, annotations, plans or {})
    tree, specs = ResourceTree(catalog, names), dict[str, Spec]()
    calls: dict[str, dict[str, bundle.Call]] = {}
    if parts:  # An input type is named for its method, and later names must avoid it.
        parts.depend_on([*names.inputs.items()])
    for each in tree.resources.values():
        key = parts.key(_outline(each)) if parts else ""
        if parts and _keeps_resource(parts, key, names):
            own = parts.notes(key)["calls"]
        else:
            path, start = f"resources/{each.stem}.py", len(names.tags_met)
            specs[path], own = resources.describe(each)
            if parts:
                tags = dict(names.tags_met[start:])
                parts.record(key, [path], {"calls": own, "tags": tags})
        for entity, programs in own.items():
            calls.setdefault(entity, {}).update(programs)
    resources.prove()
    specs |= _clients(catalog, tree, resources, saved)

    results = saved.definitions if saved else []
    key = (
        parts.key(results, names.unknown_types, sorted(parts.renamed)) if parts else ""
    )
    if not (parts and parts.keep(key)):
        specs |= (modules := _models(models or Models(catalog, names), results))
        if parts:
            parts.record(key, _with_stub(modules))
    return Description(names, specs, calls, saved.compiled if saved else {})


def _named(
    catalog: Catalog, parts: Parts | None
) -> tuple[Names, Annotations, Models | None]:
    """The names of all types. If the last build's still hold, no `Models` is made."""
    facts = parts and (sorted(parts.renamed), catalog.get("class_names"))
    if parts and parts.keep(key := parts.key("names", facts)):
        notes = parts.notes(key)
        names = Names.restored(catalog, notes["names"])
        return names, Annotations(catalog, names, notes["replied"]), None
    models = Models(catalog, names := Names(catalog))
    if parts and not names.inputs:  # Those would change with their method's name.
        parts.record(key, (), {"names": names.saved(), "replied": models.replied})
    return names, models.annotations, models


def _proved(parts: Parts | None) -> dict[str, str]:
    """The program that the last build proved for each capability. No name is a part of it."""
    return {
        call["capability"]: program
        for notes in (parts.all_notes() if parts else ())
        for calls in notes.get("calls", {}).values()
        for program, call in calls.items()
    }


def _outline(resource: ResourceNames) -> object:
    """All that a resource's description takes from the tree."""
    mounts = [mount(each, ".") for each in resource.children]
    relations = [*resource.relations.items()]
    return vars(resource) | {"children": mounts, "relations": relations}


def _keeps_resource(parts: Parts, key: str, names: Names) -> bool:
    """Claims the names that describing it would, which must come out as they did."""
    tags = (parts.notes(key) or {}).get("tags", {})
    same = all(names.unknown_type(tag) == name for tag, name in tags.items())
    return same and parts.keep(key)


def _models(
    models: Models, results: Sequence[tuple[str, Definition]]
) -> dict[str, Spec]:
    definitions = [*models.definitions(), *results]
    modules = arrange([*definitions, *models.unknown_types()])
    return {f"models/{each.module}.py": each for each in modules}


def _clients(
    catalog: Catalog,
    tree: ResourceTree,
    resources: Resources,
    saved: SavedPrograms | None,
) -> dict[str, Spec]:
    specs: dict[str, Spec] = {}
    mounts = [mount(each, ".resources.") for each in tree.top]
    if saved:
        specs["resources/_programs.py"] = saved.spec
        classes = "Programs", "AsyncPrograms"
        mounts.append(Mount("programs", ".resources._programs", *classes))
    if "webhooks" in catalog:
        own = next((each for each in mounts if each.attribute == "webhooks"), None)
        specs["resources/_webhooks.py"] = Webhooks(resources.webhook_event(), own)
        classes = "Webhooks", "AsyncWebhooks"
        mounts = [each for each in mounts if each is not own]
        mounts.append(Mount("webhooks", ".resources._webhooks", *classes))
    specs["_client.py"] = Client(
        catalog["id"], sorted(mounts), [*catalog.get("credentials", ())]
    )
    return specs


def _render(specs: dict[str, Spec], carried: bool, use_black: bool) -> dict[str, str]:
    if not specs:
        return {}
    from .render import render  # Slow, and a rebuild often does not need it.

    return {
        path: render(spec, _runtime(path, carried), use_black=use_black)
        for path, spec in specs.items()
    }


def _runtime(path: str, carried: bool) -> str:
    """The name by which the module at `path` imports plasmkit."""
    return "." * len(path.split("/")) + CARRIED if carried else RUNTIME


def _catalog_module(catalog: Catalog, runtime: str) -> str:
    source = Source([], runtime=runtime)
    package = source.use("plasmkit.abi.v1", "Package")
    source.write(
        f"PACKAGE = {package}(__name__, __file__, {literal(PACKAGE_STAMP)})",
        f"ENTRY_ID = {literal(catalog['id'])}",
        f"CATALOG_HASH = {literal(catalog['hash'])}",
    )
    return source.finish("Which catalog this package was built from, and by what.")

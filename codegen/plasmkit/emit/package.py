"""A catalog as the files of a Python package."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ..distribution import CARRIED
from ..ir import bundle
from ..ir.catalog import Catalog
from ..version import PACKAGE_STAMP, VERSION
from .layout import literal
from .model_modules import arrange
from .models import Models
from .names import Names
from .resource_names import ResourceTree
from .resources import Resources, mount
from .source import HEADER, RUNTIME, Source
from .specs import Client, Mount, Programs, Resource, Types, Webhooks

if TYPE_CHECKING:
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
# Several times quicker than `repr`. No two kinds of tuple in one place have one shape.
_spec_text = json.JSONEncoder(check_circular=False).encode


class Description(NamedTuple):
    """A package before it is written: its modules by path, and what it stores."""

    names: Names
    specs: dict[str, Spec]
    calls: Mapping[str, Mapping[str, bundle.Call]]
    compiled: Mapping[str, bundle.Compiled]


class File(NamedTuple):
    """`recipe` is a hash of everything in the catalog that `text` depends on."""

    text: str
    recipe: str

    @classmethod
    def of(cls, text: str) -> File:
        """A file that costs too little to be worth reusing."""
        return cls(text, _hash(text))


def emit_package(
    catalog: Catalog,
    reuse: Callable[[str, str], str | None] = lambda path, recipe: None,
    plans: Mapping[str, Plan] | None = None,
    *,
    custom: Mapping[str, Path] | None = None,
    use_black: bool = True,
) -> dict[str, File]:
    """The package's files, by their POSIX path within it.

    Before a module is rendered, `reuse` is asked with its path and recipe. Text that it
    returns is taken as it is; if it returns some every time, no tool is even imported.
    `custom` is as in a `Source`, and `use_black` as in `render`.
    """
    return write_package(
        catalog,
        describe_package(catalog, plans),
        reuse,
        custom=custom,
        use_black=use_black,
    )


def write_package(
    catalog: Catalog,
    description: Description,
    reuse: Callable[[str, str], str | None],
    *,
    custom: Mapping[str, Path] | None = None,
    carried: bool = False,
    use_black: bool = True,
) -> dict[str, File]:
    """With `carried`, the modules import a copy of plasmkit that the caller adds."""
    names, specs, calls, compiled = description
    specs = _with_stub(specs)
    recipes = {path: _hash(_spec_text(spec)) for path, spec in specs.items()}
    kept = {path: reuse(path, recipe) for path, recipe in recipes.items()}
    fresh = _render(
        {path: specs[path] for path in specs if kept[path] is None}, carried, use_black
    )
    files = {path: File(kept[path] or fresh[path], recipes[path]) for path in specs}

    ready = {
        "__init__.py": _INIT,
        "_catalog.py": _catalog_module(catalog, _runtime("_catalog.py", carried)),
        "py.typed": "",
        "resources/__init__.py": _RESOURCES_INIT,
        **bundle.split(
            catalog, names.stems, names.models, names.types, calls, compiled
        ),
    }
    if custom:
        from .custom import custom_files

        # A module that this changes gets a new recipe, and so is never reused.
        modules = {path: file.text for path, file in files.items()}
        ready |= custom_files(custom, modules, carried=carried)
    files |= {path: File.of(text) for path, text in ready.items()}
    return dict(sorted(files.items()))


def _with_stub(specs: dict[str, Spec]) -> dict[str, Spec]:
    """Python loads even the imports that only type checkers follow, which for thousands
    of models takes milliseconds. So those of a large package go in a stub file."""
    init = specs[path := "models/__init__.py"]
    assert isinstance(init, Types)
    if len(init.imports) <= MAX_MODELS_WITHOUT_STUB:
        return specs
    code, stub = init._replace(part="code"), init._replace(part="stub")
    return specs | {path: code, f"{path}i": stub}


def describe_package(
    catalog: Catalog, plans: Mapping[str, Plan] | None = None
) -> Description:
    """A saved program that is not among `plans` is compiled, and may raise `ProgramError`."""
    names = Names(catalog)
    models = Models(catalog, names)
    resources = Resources(catalog, names, models.annotations)
    saved = None
    if catalog["programs"]:
        from .saved_programs import SavedPrograms

        saved = SavedPrograms(catalog, names, models.annotations, plans or {})
    specs = _clients(catalog, names, resources, saved)
    definitions = [*models.definitions(), *(saved.definitions if saved else ())]
    for module in arrange([*definitions, *models.unknown_types()]):
        specs[f"models/{module.module}.py"] = module
    return Description(names, specs, resources.calls, saved.compiled if saved else {})


def _clients(
    catalog: Catalog, names: Names, resources: Resources, saved: SavedPrograms | None
) -> dict[str, Spec]:
    specs: dict[str, Spec] = {}
    tree = ResourceTree(catalog, names)
    for each in tree.resources.values():
        specs[f"resources/{each.stem}.py"] = resources.describe(each)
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
    body = (
        f"PACKAGE = {package}(__name__, __file__, {literal(PACKAGE_STAMP)})\n"
        f"ENTRY_ID = {literal(catalog['id'])}\n"
        f"CATALOG_HASH = {literal(catalog['hash'])}\n"
    )
    return source.finish(
        "Which catalog this package was built from, and by what.", body
    )


def _hash(description: str) -> str:
    text = f"{VERSION}\n{description}"
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()

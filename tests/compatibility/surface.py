"""Today's public names, each with the facts about it that a caller may rely on.

Every fact is something that a caller can do, so losing one is a break and gaining one is
not. A parameter, flag or argument is `OWNER(name)`, and is required unless `optional`.
"""

import argparse
import ast
import functools
import importlib
import inspect
import tempfile
import textwrap
from pathlib import Path

from starlette.routing import Route

from plasmkit.abi.client import AsyncBaseClient, BaseClient
from plasmkit.cli.dispatch import COMMANDS, load_command
from plasmkit.host import create_app
from plasmkit.tools.definitions import definitions
from plasmkit.tools.mcp_server import PATH
from tests.support.hosting import write_project

MODULES = [
    "plasmkit",
    *(f"plasmkit.{name}" for name in ("testing", "tools", "agent", "host")),
    *("plasmkit.plugs", "plasmkit.plugs.testing"),
]
PROTOCOLS = {
    f"__{name}__"
    for name in ("call", "iter", "aiter", "enter", "aenter", "len", "getitem", "await")
}
NEEDS_A_PROJECT = {"plasmkit.host.app"}


def surface():
    found = [*_python(), *_commands(), *_routes(), *_tools()]
    return {name: frozenset(filter(None, facts)) for name, *facts in found}


def _python():
    modules = [importlib.import_module(name) for name in MODULES]
    named = {
        path: None if path in NEEDS_A_PROJECT else getattr(module, name)
        for module in modules
        for name in module.__all__
        for path in [f"{module.__name__}.{name}"]
    }
    named |= {"Client": BaseClient, "AsyncClient": AsyncBaseClient}
    classes = [value for value in named.values() if inspect.isclass(value)]
    for name, value in named.items():
        if inspect.isclass(value) and _is_ours(value):
            bases = [b for b in value.__mro__[1:] if b in classes or b is Exception]
            yield name, "class", *(f"is={base.__name__}" for base in bases)
            yield from _class(name, value)
        elif inspect.isfunction(value):
            yield from _callable(name, value, skip=0)
        else:
            yield (name,)


def _is_ours(cls):
    return cls.__module__.partition(".")[0] == "plasmkit"


def _class(name, cls):
    ours = [each for each in cls.__mro__ if _is_ours(each)]
    maker = next(
        (m for m in ("__init__", "__new__") for c in ours if m in vars(c)), None
    )
    if maker:
        yield from _parameters(name, getattr(cls, maker), skip=1)
    for member in {m for each in ours for m in _members(each)}:
        is_pydantics = member.startswith("model_") and hasattr(cls, "model_fields")
        if member in PROTOCOLS or not (member.startswith("_") or is_pydantics):
            found = inspect.getattr_static(cls, member, None)
            function = getattr(found, "__func__", found)
            if inspect.isfunction(function):
                skip = not isinstance(found, staticmethod)
                yield from _callable(f"{name}.{member}", function, skip)
            else:
                yield (f"{name}.{member}",)


def _members(cls):
    """With the attributes that its methods set."""
    yield from vars(cls)
    yield from inspect.get_annotations(cls)
    for node in _nodes(cls):
        match node:
            case ast.Attribute(ast.Name("self"), attribute, ast.Store()):
                yield attribute


@functools.cache
def _nodes(cls):
    return list(ast.walk(ast.parse(textwrap.dedent(inspect.getsource(cls)))))


def _callable(name, function, skip):
    yield name, "awaited" if inspect.iscoroutinefunction(function) else "called"
    yield from _parameters(name, function, skip)


def _parameters(owner, function, skip):
    parameters = list(inspect.signature(function).parameters.values())[skip:]
    for position, each in enumerate(parameters):
        if each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            yield f"{owner}({'*' if each.kind == each.VAR_POSITIONAL else '**'})", "optional"
        else:
            yield (
                f"{owner}({each.name})",
                each.kind != each.KEYWORD_ONLY and f"position={position}",
                each.kind != each.POSITIONAL_ONLY and "keyword",
                each.default is not each.empty and "optional",
            )


def _commands():
    for command in COMMANDS:
        parser = argparse.ArgumentParser(add_help=False)
        load_command(command).configure(parser)
        yield (owner := f"command:{command}",)
        positionals = [each for each in parser._actions if not each.option_strings]
        for each in parser._actions:
            repeats = each.nargs in ("*", "+") or type(each).__name__ == "_AppendAction"
            is_placed = each in positionals
            for name in each.option_strings or [each.metavar or each.dest]:
                yield (
                    f"{owner}({name})",
                    is_placed and f"position={positionals.index(each)}",
                    not is_placed and ("switch" if each.nargs == 0 else "value"),
                    repeats and "several",
                    (not each.required or each.nargs == "*") and "optional",
                    *(f"choice={choice}" for choice in each.choices or ()),
                )


def _routes():
    with tempfile.TemporaryDirectory() as folder:
        routes = create_app(write_project(Path(folder))).routes
    for route in routes:
        # One without methods only refuses, and the operator's pages are for people.
        if isinstance(route, Route) and route.methods and "/ui/" not in route.path:
            yield from ((f"http:{m}:{route.path}",) for m in route.methods - {"HEAD"})
    yield (f"mcp:{PATH}",)


def _tools():
    for auto_seed, mode in (False, "tool"), (True, "auto-seed-tool"):
        for tool in definitions(read_only=False, auto_seed=auto_seed):
            yield (owner := f"{mode}:{tool.name}",)
            yield from _arguments(owner, "", tool.parameters)


def _arguments(owner, prefix, schema):
    for name, each in schema.get("properties", {}).items():
        yield (
            f"{owner}({prefix}{name})",
            *(f"type={kind}" for kind in _types(each)),
            name not in schema.get("required", ()) and "optional",
            *(f"choice={choice}" for choice in each.get("enum", ())),
        )
        yield from _arguments(owner, f"{prefix}{name}.", each.get("items", each))


def _types(schema):
    kinds = schema.get("type", [])
    own = [kinds] if isinstance(kinds, str) else kinds
    return [*own, *(kind for each in schema.get("anyOf", ()) for kind in _types(each))]

"""Adds the Python files of a catalog's `custom/` to its package.

A function there whose first parameter is `self` joins the class that `self` is annotated
with. Its file is imported when it is first used, so it may import the package freely.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from ..distribution import CARRIED
from ..errors import CatalogError
from .metadata import read_text
from .names import CLIENT_RESERVED, MODEL_RESERVED
from .source import HEADER

_COPIED = (
    "# Copied from the catalog's custom/. Do not edit: a build replaces this file.\n"
)
_RUNTIME_IMPORT = re.compile(r"^( *from )plasmkit(?= import )", re.M)
_SUPPORT = f'''\
{HEADER}
"""Joins the functions of `custom` to their classes."""

from collections.abc import Callable
from importlib import import_module
from typing import TYPE_CHECKING, Any, Generic, TypeVar

T = TypeVar("T")

if TYPE_CHECKING:

    class Property(Generic[T]):
        def __init__(self, function: Callable[[Any], T]) -> None: ...
        def __get__(self, model: object, owner: object = None) -> T: ...


def load(module: str, name: str, *, call: bool = False) -> property:
    def get(instance: object) -> Any:
        function = getattr(import_module(f".custom.{{module}}", __package__), name)
        return function(instance) if call else function.__get__(instance)

    return property(get)
'''


class Addition(NamedTuple):
    """A function that joins the class `owner`. It `is_plain` if sync and with only `self`."""

    owner: str
    module: str
    name: str
    is_plain: bool
    place: str
    node: ast.FunctionDef | ast.AsyncFunctionDef


def custom_files(
    paths: Mapping[str, Path], package: Mapping[str, str], *, carried: bool
) -> dict[str, str]:
    """The files to add to `package` or to replace in it. Both are by path within it."""
    files = {"custom/__init__.py": f"{HEADER}\n", "_custom.py": _SUPPORT}
    additions: list[Addition] = []
    for name, path in paths.items():
        text = read_text(path)
        additions += _additions(name, path, text)
        if carried:
            _check_imports(path, text)
            text = _RUNTIME_IMPORT.sub(rf"\1.{'.' * name.count('/')}{CARRIED}", text)
        files[name] = _COPIED + text
    classes = _Classes(package)
    by_file: dict[str, dict[str, list[Addition]]] = {}
    for each in additions:
        file = classes.home(each)
        siblings = by_file.setdefault(file, {}).setdefault(each.owner, [])
        if each.name in {*classes.members(each.owner), *(s.name for s in siblings)}:
            raise CatalogError(f"{each.place}: {each.owner} already has `{each.name}`")
        siblings.append(each)
    return files | {f: _extended(f, package[f], by_file[f]) for f in by_file}


def read_additions(paths: Mapping[str, Path]) -> list[Addition]:
    """What the files add to a package. They are parsed, and never run."""
    found = (_additions(name, path, read_text(path)) for name, path in paths.items())
    return [addition for each in found for addition in each]


def _check_imports(path: Path, text: str) -> None:
    """A standalone package has no plasmkit, and only one form of import is led to its copy."""
    for node in ast.walk(ast.parse(text)):
        match node:
            case ast.Import():
                modules = [each.name for each in node.names]
            case ast.ImportFrom(level=0, module=str(module)) if module != "plasmkit":
                modules = [module]
            case _:
                continue
        if any(each.partition(".")[0] == "plasmkit" for each in modules):
            raise CatalogError(
                f"{path}:{node.lineno}: a standalone package cannot import this;"
                " write `from plasmkit import ...`"
            )


def _additions(name: str, path: Path, text: str) -> Iterator[Addition]:
    if not path.stem.isidentifier():
        raise CatalogError(f"{path} cannot be imported by that name; rename it")
    try:
        body = ast.parse(text).body
    except (SyntaxError, ValueError) as error:
        line, why = getattr(error, "lineno", 1), getattr(error, "msg", error)
        raise CatalogError(f"{path}:{line}: {why}") from None
    # The last of a name stands for its overloads.
    kinds = ast.FunctionDef, ast.AsyncFunctionDef
    for node in {each.name: each for each in body if isinstance(each, kinds)}.values():
        given, place = node.args, f"{path}:{node.lineno}"
        leading = [*given.posonlyargs, *given.args]
        if not leading or leading[0].arg != "self" or node.name.startswith("_"):
            continue
        first, *rest = leading
        if name.count("/") > 1 or path.stem == "__init__":
            raise CatalogError(
                f"{place}: move `{node.name}` to a file such as custom/more.py"
            )
        if first.annotation is None:
            raise CatalogError(f"{place}: annotate `self` with the class to add to")
        owner = ast.unparse(first.annotation).strip("'").rpartition(".")[2]
        takes_more = rest or given.kwonlyargs or given.vararg or given.kwarg
        is_plain = isinstance(node, ast.FunctionDef) and not takes_more
        yield Addition(owner, path.stem, node.name, is_plain, place, node)


class _Classes:
    """The generated classes, each parsed when it is asked for."""

    def __init__(self, package: Mapping[str, str]) -> None:
        self._package = package
        self._homes: dict[str, list[str]] = {}
        for path, text in package.items():
            for name in re.findall(r"(?m)^class (\w+)\(", text) * path.endswith(".py"):
                self._homes.setdefault(name, []).append(path)

    def home(self, addition: Addition) -> str:
        from difflib import get_close_matches

        owner, homes = addition.owner, self._homes.get(addition.owner, [])
        if len(homes) > 1:
            raise CatalogError(
                f"{addition.place}: several classes are called `{owner}`"
            )
        if not homes or "TypedDict" in self._ancestry(owner):
            close = get_close_matches(owner, self._homes.keys() - {owner}, n=1)
            raise CatalogError(
                f"{addition.place}: no model, resource or client is called `{owner}`"
                + "".join(f"; did you mean `{each}`?" for each in close)
            )
        return homes[0]

    def members(self, name: str) -> set[str]:
        """The names that a class has, also by its bases."""
        ancestry = self._ancestry(name)
        found = set(MODEL_RESERVED if ancestry.keys() & {"Model", "Row"} else ())
        found.update(CLIENT_RESERVED if name in ("Client", "AsyncClient") else ())
        for each in (s for node in ancestry.values() if node for s in node.body):
            match each:
                case (
                    ast.FunctionDef(name=member)
                    | ast.AsyncFunctionDef(name=member)
                    | ast.AnnAssign(target=ast.Name(id=member))
                    | ast.Assign(targets=[ast.Name(id=member)])
                ):
                    found.add(member)
        return found

    def _ancestry(self, name: str) -> dict[str, ast.ClassDef | None]:
        found: dict[str, ast.ClassDef | None] = {}
        while name in self._homes and name not in found:
            body = ast.parse(self._package[self._homes[name][0]]).body
            node = next((n for n in body if getattr(n, "name", "") == name), None)
            if not isinstance(node, ast.ClassDef):  # It was a line of a docstring.
                break
            found[name], name = node, ast.unparse(node.bases[0])
        return {name.lstrip("_"): None} | found


def _extended(path: str, text: str, additions: Mapping[str, list[Addition]]) -> str:
    """A module whose classes end with their additions.

    Its new imports come before the first of those classes.
    """
    lines, up = text.split("\n"), "." * len(path.split("/"))
    classes = [n for n in ast.parse(text).body if isinstance(n, ast.ClassDef)]
    classes = [node for node in classes if node.name in additions]
    for node in reversed(classes):
        checked, loaded = [], []
        for _, module, name, is_plain, *_ in additions[node.name]:
            function, call = f"_custom_{module}.{name}", ""
            if is_plain and path.startswith("models/"):
                function, call = f"_custom.Property({function})", ", call=True"
            checked += [f"        {name} = {function}"]
            loaded += [f'        {name} = _custom.load("{module}", "{name}"{call})']
        block = ["", "    if _typing.TYPE_CHECKING:", *checked, "    else:", *loaded]
        lines[node.end_lineno : node.end_lineno] = block
    modules = sorted({each.module for group in additions.values() for each in group})
    lines[classes[0].lineno - 1 : classes[0].lineno - 1] = [
        "# isort: split",
        "import typing as _typing  # noqa: E402",
        "",
        f"from {up} import _custom  # noqa: E402",
        "",
        "if _typing.TYPE_CHECKING:",
        *(f"    from {up}custom import {each} as _custom_{each}" for each in modules),
        "",
        "",
    ]
    return "\n".join(lines)

"""Finds undefined names in a template before it runs.

MiniJinja exposes no syntax tree, so this parses with Jinja. A name that may be defined is
left for the run to check.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from typing import TYPE_CHECKING, NamedTuple

from jinja2 import Environment, TemplateSyntaxError
from jinja2 import nodes as j

from ...values import templates
from ..errors import shown, suggestion

if TYPE_CHECKING:
    from ...ir.plan import TemplateInput

_IMPLICIT = {"loop", "self", "super", "caller"}
_FORGIVING = {"default", "d", "items", "pprint"}
"""The filters that take an undefined value."""
_REORDERING = {"list", "reverse", "sort", "unique"}
_STRICT = (j.Output, j.Compare, j.Operand, j.Concat, j.BinExpr, j.UnaryExpr)
_MAX_DEPTH = 500


class UnknownName(NamedTuple):
    problem: str
    line: int
    correction: str | None = None


class _RowColumns(NamedTuple):
    """A row with these columns, or a list of such rows."""

    columns: Collection[str]
    many: bool


_Names = Mapping[str, _RowColumns | None]


def first_unknown(text: str, inputs: Mapping[str, TemplateInput]) -> UnknownName | None:
    names = {
        name: (
            None
            if i["columns"] is None
            else _RowColumns([*i["columns"], *i.get("nested", ())], not i["one"])
        )
        for name, i in inputs.items()
    }
    try:
        tree = Environment().parse(text)
        if _is_too_deep(tree):
            return None
        return next(_NameChecker(tree).visit(tree, names), None)
    except (TemplateSyntaxError, RecursionError, ValueError):
        return None


def _is_too_deep(tree: j.Template) -> bool:
    """Walking it could crash a process whose recursion limit has been raised."""
    level: list[j.Node] = [tree]
    for _ in range(_MAX_DEPTH):
        level = [child for node in level for child in node.iter_child_nodes()]
    return bool(level)


class _NameChecker:
    def __init__(self, tree: j.Template) -> None:
        self.provided = _IMPLICIT | templates.global_names()
        self.assigned = {macro.name for macro in tree.find_all(j.Macro)}
        for node in tree.find_all((j.Assign, j.AssignBlock)):
            assert isinstance(node, j.Assign | j.AssignBlock)
            self.assigned |= _names_in(node.target)

    def visit(
        self, node: j.Node, names: _Names, used: bool = False
    ) -> Iterator[UnknownName]:
        """A value that is not `used` is only passed on, so it may be undefined."""
        match node:
            case j.Macro() | j.CallBlock() | j.Import() | j.FromImport():
                return
            case j.Name(name=name):
                known = name in names or name in self.assigned or name in self.provided
                if used and not known:
                    problem = f"nothing is called {shown(name)}"
                    yield UnknownName(problem, node.lineno, suggestion(name, names))
            case j.Getattr() | j.Getitem():
                yield from self.visit(node.node, names, True)
                if used:
                    yield from self._column(node, names)
            case j.Filter() | j.Test():
                kind = "filter" if isinstance(node, j.Filter) else "test"
                if not templates.has(kind, node.name):
                    yield UnknownName(
                        f"there is no {kind} {shown(node.name)}", node.lineno
                    )
                if node.node is not None:
                    strict = kind == "filter" and node.name not in _FORGIVING
                    yield from self.visit(node.node, names, strict)
            case j.If() | j.CondExpr():
                yield from self.visit(node.test, names, True)
                tests = [node.test, *(e.test for e in getattr(node, "elif_", ()))]
                if not any(map(self._guards, tests)):
                    for branch in node.iter_child_nodes(exclude=("test",)):
                        yield from self.visit(branch, names, used)
            case j.And() | j.Or():
                yield from self.visit(node.left, names, True)
                if not self._guards(node.left):
                    yield from self.visit(node.right, names, used)
            case j.For():
                yield from self._loop(node, names)
            case j.With():
                bound = set().union(*map(_names_in, node.targets))
                for child in node.body:
                    yield from self.visit(child, {**names, **dict.fromkeys(bound)})
            case _:
                for child in node.iter_child_nodes():
                    yield from self.visit(child, names, isinstance(node, _STRICT))

    def _loop(self, node: j.For, names: _Names) -> Iterator[UnknownName]:
        yield from self.visit(node.iter, names, True)
        inner = {**names, **dict.fromkeys(_names_in(node.target))}
        rows = self._shape(node.iter, names)
        if (
            rows
            and rows.many
            and isinstance(node.target, j.Name)
            and not node.recursive
        ):
            inner[node.target.name] = rows._replace(many=False)
        if node.test:
            yield from self.visit(node.test, inner, True)
        # A loop over what may be undefined is itself a guard.
        filters = (f.name for f in _within(node.iter) if isinstance(f, j.Filter))
        if _FORGIVING.isdisjoint(filters) and not (
            node.test and self._guards(node.test)
        ):
            for child in node.body:
                yield from self.visit(child, inner)

    def _column(
        self, node: j.Getattr | j.Getitem, names: _Names
    ) -> Iterator[UnknownName]:
        row = self._shape(node.node, names)
        key = node.attr if isinstance(node, j.Getattr) else _constant(node.arg)
        if not row or not isinstance(key, str):
            return
        if row.many:
            if not hasattr(list, key):
                problem = f"a list of rows has no member {shown(key)}"
                form = "Loop over it with `{% for %}`, or count it with `|length`."
                yield UnknownName(problem, node.lineno, form)
        elif key not in row.columns and not hasattr(dict, key):
            problem = f"these rows have no column {shown(key)}"
            yield UnknownName(problem, node.lineno, suggestion(key, row.columns))

    def _shape(self, node: j.Node | None, names: _Names) -> _RowColumns | None:
        if isinstance(node, j.Name):
            return None if node.name in self.assigned else names.get(node.name)
        if not isinstance(node, j.Getitem | j.Filter):
            return None
        rows = self._shape(node.node, names)
        if not rows or not rows.many:
            return None
        if isinstance(node, j.Filter):
            same, one = node.name in _REORDERING, node.name in ("first", "last")
        else:
            index = node.arg.node if isinstance(node.arg, j.Neg) else node.arg
            same, one = isinstance(index, j.Slice), isinstance(_constant(index), int)
        return rows._replace(many=same) if same or one else None

    def _guards(self, test: j.Node) -> bool:
        """Whether a condition may be asking what exists, or is a way to turn text off."""
        return isinstance(test, j.Const) or any(
            isinstance(part, j.Call)
            or (isinstance(part, j.Test) and part.name != "none")
            or (isinstance(part, j.Filter) and part.name != "length")
            or (isinstance(part, j.Operand) and part.op in ("in", "notin"))
            or (isinstance(part, j.Name) and part.name in self.assigned)
            for part in _within(test)
        )


def _within(node: j.Node) -> list[j.Node]:
    return [node, *node.find_all(j.Node)]


def _names_in(target: j.Node) -> set[str]:
    return {part.name for part in _within(target) if isinstance(part, j.Name)}


def _constant(node: j.Node) -> object:
    return node.value if isinstance(node, j.Const) else None

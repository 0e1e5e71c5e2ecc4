"""The signatures of a resource's methods, cut from the module that a build writes."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from ...emit.render import render
from ...emit.specs import Programs, Resource
from ...emit.text import INDENT


def signatures(spec: Resource | Programs) -> dict[str, str]:
    """By method: its `def`, or its overloads, below any private names that they use."""
    text = render(spec)
    lines, module = text.split("\n"), ast.parse(text)
    private = dict(_private_names(module, lines))
    resource = next(node for node in module.body if isinstance(node, ast.ClassDef))
    methods: dict[str, list[ast.FunctionDef]] = {}
    for node in resource.body:
        if isinstance(node, ast.FunctionDef):
            methods.setdefault(node.name, []).append(node)

    found = {}
    for name, nodes in methods.items():
        heads = [_head(node, lines) for node in nodes[:-1] or nodes]
        used = {
            node.id
            for node in ast.walk(ast.parse("\n".join(heads)))
            if isinstance(node, ast.Name)
        }
        above = "\n".join(text for alias, text in private.items() if alias in used)
        found[name] = "\n\n".join([above, *heads]).lstrip("\n")
    return found


def _head(node: ast.FunctionDef, lines: list[str]) -> str:
    if node.decorator_list:
        own = lines[node.decorator_list[0].lineno - 1 : node.end_lineno]
    else:
        *own, last = lines[node.lineno - 1 : node.body[0].lineno - 1]
        own.append(f"{last} ...")
    return "\n".join(line.removeprefix(INDENT) for line in own)


def _private_names(module: ast.Module, lines: list[str]) -> Iterator[tuple[str, str]]:
    for node in module.body:
        match node:
            case ast.Assign(targets=[ast.Name(name)]):
                yield name, "\n".join(lines[node.lineno - 1 : node.end_lineno])
            case ast.ImportFrom():
                for each in node.names:
                    if each.asname:
                        alone = ast.ImportFrom(node.module, [each], node.level)
                        yield each.asname, ast.unparse(alone)

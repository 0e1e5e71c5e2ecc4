"""Checks templates, which render rows as one row of text."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from ..errors import Advice, CompileError, Span, fault
from ..syntax import nodes as n
from .columns import resolve_column
from .draft import PlanDraft
from .rows import Column, Rows, SizeEstimate, at
from .types import is_open

if TYPE_CHECKING:
    from ...ir.plan import TemplateInput

# A dollar before one of the template's own tags is just a dollar, as in `${{ price }}`.
_MARKS = r"\{%[-+]?\s*(raw|endraw)\s*[-+]?%\}|\$(?=\{[^{%#])"
_MEMBERS = r"""[.'"](\w+)"""


def render(draft: PlanDraft, template: n.Template, sources: Sequence[Rows]) -> Rows:
    """`sources` are the rows of the template's chains."""
    text, span = template.body
    _check(text, span)
    inputs: dict[str, TemplateInput] = {}
    for chain, rows in zip(template.sources, sources, strict=True):
        given = _input(draft, rows, text, span)
        label = draft.labels.get(chain.head.text)
        if label and all(
            isinstance(s, n.Projection | n.Transform) for s in chain.steps
        ):
            one = not (label.many or rows.many)
            inputs[chain.head.text] = {**given, "one": one}
        if chain is template.sources[0]:
            inputs["rows"] = given
    inputs.pop("self", None)  # Jinja keeps this name for itself.
    _check_names(draft, text, inputs, span)
    node = draft.add(
        {
            "op": "template",
            "at": at(span),
            "label": None,
            "text": text,
            "inputs": inputs,
        },
        span,
    )
    content = Column(("content",), {"type": "string", "semantics": "document"}, True)
    return Rows(node, "one", "", named={"content": content}, projected=True)


def _check(text: str, span: Span) -> None:
    from ...values import templates

    raw = False
    for mark in re.finditer(_MARKS, text):
        if mark[1]:
            raw = mark[1] == "raw"
        elif not raw:
            raise fault(
                "template",
                span,
                "A template cannot use `${...}`.",
                "Write `{{ rows[0].field }}`, or put it inside `{% raw %}`.",
            )
    if problem := templates.check(text):
        message = f"The template is wrong: {' '.join(problem.split())}."
        form = "Write Jinja, as in `{% for r in rows %}{{ r.field }}{% endfor %}`."
        raise fault("template", span, message, form)


def _check_names(
    draft: PlanDraft, text: str, inputs: Mapping[str, TemplateInput], span: Span
) -> None:
    from .template_names import first_unknown

    if unknown := first_unknown(text, inputs):
        problem = f"{unknown.problem} (line {unknown.line} of the template)"
        message = f"The template is wrong: {problem}."
        correction = unknown.correction
        if isinstance(correction, Advice):
            name = correction.dropped = correction.subject
            if name in draft.labels and name not in inputs:
                form = f"A template takes several labels: `text = other, {name} <<TAG`."
                correction = Advice(form).having(subject=name)
        raise fault("template", span, message, correction)


def _input(draft: PlanDraft, rows: Rows, text: str, span: Span) -> TemplateInput:
    columns = rows.columns()
    if columns is None:
        return {"node": rows.node, "one": False, "columns": None}
    draft.copy(SizeEstimate(10 * len(columns)), span)
    # With no projection, it is the template that names the fields which it needs.
    mentioned = set(re.findall(_MEMBERS, text))
    needed = [c for name, c in columns.items() if rows.named or name in mentioned]
    objects = _objects(text)
    linked = _linked(draft, rows, objects, span) if rows.surface else {}
    columns, needed = {**columns, **linked}, [*needed, *linked.values()]
    keys = {name: list(column.path) for name, column in columns.items()}
    for column in columns.values():
        if column.symbols:
            keys.setdefault(column.symbols, list(column.path))
    given: TemplateInput = {
        "node": draft.settle(rows, needed, span).node,
        "one": False,
        "columns": keys,
    }
    outer = {key.partition(".")[0] for key in keys if "." in key} & objects.keys()
    if nested := sorted(name for name in outer if not _holds_json(columns.get(name))):
        given["nested"] = nested
    return given


def _holds_json(column: Column | None) -> bool:
    return column is not None and is_open(column.type)


def _objects(text: str) -> dict[str, list[list[str]]]:
    """The members that are only ever looked into, as in `row.author.name`, with the paths."""
    found: dict[str, list[list[str]]] = {}
    for tag in re.findall(r"(?s)\{[{%].*?[}%]\}", text):
        for path in re.findall(r"(?<=[\w\])])((?:\.\w+\b(?!\())+)", tag):
            names = path[1:].split(".")
            found.setdefault(names[0], []).append(names)
    return {name: paths for name, paths in found.items() if min(map(len, paths)) > 1}


def _linked(
    draft: PlanDraft, rows: Rows, objects: Mapping[str, list[list[str]]], span: Span
) -> dict[str, Column]:
    """The columns of related rows that the template names, as a projection could."""
    linked = {}
    for path in (path for paths in objects.values() for path in paths):
        names = tuple(n.Name(name, False, span) for name in path)
        try:
            name, column = resolve_column(draft.names, rows, names)
        except CompileError as error:
            if error.advice and error.advice.unexposed:
                raise
            continue  # The path may be meant for other rows.
        if column.lookup or len(column.path) == 1:
            linked[name] = column
    return linked

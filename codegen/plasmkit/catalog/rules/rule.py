"""What a rule is, and the catalog that its examples change."""

from __future__ import annotations

from textwrap import dedent
from typing import Literal, NamedTuple

BASE = {
    "domain.yaml": """\
http_backend: https://orchard.example/v1
values:
  text: {type: string}
entities:
  Tree:
    fields:
      id: {value_ref: text, required: true}
      kind: {value_ref: text}
capabilities:
  tree_get: {kind: get, entity: Tree}
  tree_query: {kind: query, entity: Tree}
  tree_update: {kind: update, entity: Tree}
""",
    "mappings.yaml": """\
tree_get:
  method: GET
  path: [{type: literal, value: trees}, {type: var, name: id}]
tree_query:
  method: GET
  path: [{type: literal, value: trees}]
tree_update:
  method: PATCH
  path: [{type: literal, value: trees}, {type: var, name: id}]
""",
}


class Example(NamedTuple):
    """One file of a catalog. A `text` of None means that the file is absent."""

    text: str | None
    file: str = "overlay.yaml"
    encoding: str = "utf-8"


class Rule(NamedTuple):
    """`bad` gives this diagnostic and no other, and `good` gives none."""

    code: str
    severity: Literal["error", "warning"]
    explanation: str
    bad: Example
    good: Example


def rule(
    severity: Literal["error", "warning"],
    code: str,
    explanation: str,
    overlay: str,
    bad: str,
    good: str,
) -> Rule:
    """A rule whose examples are one overlay, with `bad` or `good` in place of `???`."""
    text = dedent(overlay).strip() + "\n"
    examples = (Example(text.replace("???", part)) for part in (bad, good))
    return Rule(code, severity, explanation, *examples)

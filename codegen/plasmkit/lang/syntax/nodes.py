"""The syntax tree. It says what was written; no name in it has been looked up."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Literal, NamedTuple, TypeAlias

from ..errors import Span


class Name(NamedTuple):
    """A `quoted` name is always the catalog's own, never a symbol or a transform."""

    text: str
    quoted: bool
    span: Span


Path: TypeAlias = tuple[Name, ...]


# Values


class Text(NamedTuple):
    """A string or heredoc, with its escapes resolved."""

    text: str
    span: Span


class Number(NamedTuple):
    """`text` is as spelled, since a slot for text keeps `007` as it is."""

    text: str
    span: Span


class Keyword(NamedTuple):
    """`true`, `false` or `null`."""

    text: str
    span: Span


class Word(NamedTuple):
    """Unquoted text, which only some positions accept."""

    text: str
    span: Span


class Hole(NamedTuple):
    name: str
    span: Span


class Reference(NamedTuple):
    """`root` is a label bound on an earlier line, or `_` on the right of `=>`."""

    root: Name
    path: Path
    span: Span


class Interpolation(NamedTuple):
    """A string or heredoc that holds at least one `${...}`."""

    pieces: tuple[str | Computed, ...]
    span: Span


DURATION = re.compile(r"(-?[0-9]{1,12})(w|d|h|min|s)")
"""The words that are lengths of time in a formula."""

Sign: TypeAlias = Literal["+", "-", "*", "/"]


class Formula(NamedTuple):
    """Arithmetic. `word` is the same text, if it could also be read as one word."""

    operator: Sign
    left: Expr
    right: Expr
    span: Span
    word: Word | None = None


FUNCTIONS = ("date", "round", "replace")


class Apply(NamedTuple):
    """One of `FUNCTIONS`, with its arguments."""

    function: Name
    arguments: tuple[Expr, ...]
    span: Span


class Subquery(NamedTuple):
    """Steps from a label or `_`, as a value on the right of `=>`."""

    chain: Chain
    span: Span


class Pair(NamedTuple):
    name: Name
    value: Expr


class Identity(NamedTuple):
    """What stands in `Entity(...)`: a lone value, or pairs."""

    key: Expr | None
    pairs: tuple[Pair, ...]
    span: Span


class EntityKey(NamedTuple):
    """`Entity(...)` as a value."""

    entity: Name
    identity: Identity
    span: Span


class Constructor(NamedTuple):
    symbol: Name
    pairs: tuple[Pair, ...]
    span: Span


class Object(NamedTuple):
    pairs: tuple[Pair, ...]
    span: Span


class List(NamedTuple):
    items: tuple[Expr, ...]
    span: Span


class RowKey(NamedTuple):
    """Implied, never written: the key, or one `part` of it, of a row of `entity`.

    The row is the only one of the plan's node `node`, or if that is None the current one.
    """

    node: int | None
    entity: tuple[str, str]
    part: str | None
    span: Span


class Members(NamedTuple):
    """Implied, never written: what several predicates give to one array parameter."""

    predicates: tuple[Predicate, ...]
    span: Span


Scalar: TypeAlias = Text | Number | Keyword | Word
Compound: TypeAlias = EntityKey | Constructor | Object | List
Computed: TypeAlias = Reference | Interpolation | Formula | Apply | Subquery
"""The values that are known only when the program runs."""
Expr: TypeAlias = Scalar | Hole | Computed | Compound | RowKey | Members


def is_null(expr: Expr) -> bool:
    return isinstance(expr, Keyword) and expr.text == "null"


def elements(expr: Expr) -> tuple[Expr, ...]:
    """What a list holds. Any other value is taken for a list of one."""
    return expr.items if isinstance(expr, List) else (expr,)


# Selectors


Operator: TypeAlias = Literal["=", "!=", "<", "<=", ">", ">=", "~", "~*"]


class Predicate(NamedTuple):
    path: Path
    operator: Operator
    value: Expr
    span: Span


class OwnList(NamedTuple):
    """A list in the row that is being tested."""

    path: Path
    span: Span


class Membership(NamedTuple):
    """`path in among`. `not in` is a `not` around it."""

    path: Path
    among: Expr | OwnList
    span: Span


class Logic(NamedTuple):
    """Tests joined by `or` or `and`, or one test under `not`."""

    word: Literal["or", "and", "not"]
    tests: tuple[Condition, ...]
    span: Span


Condition: TypeAlias = Predicate | Membership | Logic


class Where(NamedTuple):
    predicates: tuple[Condition, ...]
    span: Span


class Search(NamedTuple):
    text: Expr
    predicates: tuple[Condition, ...]
    span: Span


# Steps


class Dotted(NamedTuple):
    """`.name` with no round brackets: a relation, a field or a method."""

    name: Name
    where: Where | None
    span: Span


class Reverse(NamedTuple):
    entity: Name
    where: Where | None
    span: Span


class MethodCall(NamedTuple):
    """`whole` is an only argument that has no name."""

    name: Name
    pairs: tuple[Pair, ...]
    whole: Constructor | Hole | None
    span: Span


class Projection(NamedTuple):
    """`author[name]` is held as the path `author.name`."""

    columns: tuple[Path, ...]
    span: Span


class Limit(NamedTuple):
    rows: int | Hole
    span: Span


class PageSize(NamedTuple):
    rows: int
    span: Span


class Singleton(NamedTuple):
    span: Span


class Sort(NamedTuple):
    key: Path
    descending: bool
    span: Span


class Filter(NamedTuple):
    predicates: tuple[Condition, ...]
    span: Span


Function: TypeAlias = Literal["count", "sum", "avg", "min", "max"]


class Spec(NamedTuple):
    """One output of an aggregate. `column` is empty for `count`."""

    name: Name
    function: Function
    column: Path
    span: Span


class Aggregate(NamedTuple):
    specs: tuple[Spec, ...]
    span: Span


class GroupBy(NamedTuple):
    """`each` has those of the keys that are written `each(key)`."""

    keys: tuple[Path, ...]
    specs: tuple[Spec, ...]
    span: Span
    each: tuple[Path, ...] = ()


class Dedupe(NamedTuple):
    keys: tuple[Path, ...]
    span: Span


Transform: TypeAlias = (
    Limit | PageSize | Singleton | Sort | Filter | Aggregate | GroupBy | Dedupe
)
Step: TypeAlias = Dotted | Reverse | MethodCall | Projection | Transform


# Statements


class Chain(NamedTuple):
    """`head` is an entity, a label or `_`. So `label.field` is a chain too."""

    head: Name
    selector: Identity | Where | Search | None
    steps: tuple[Step, ...]
    span: Span


class Data(NamedTuple):
    value: Expr
    span: Span


class Template(NamedTuple):
    """`body` is raw, and its span starts at the `<<`."""

    sources: tuple[Chain, ...]
    body: Text
    span: Span


class ForEach(NamedTuple):
    source: Chain
    body: Chain | Data
    span: Span


class Page(NamedTuple):
    handle: str
    limit: int | None
    span: Span


Node: TypeAlias = Chain | Data | Template | ForEach | Page


class Binding(NamedTuple):
    label: Name
    node: Node


class Program(NamedTuple):
    """`roots` is empty if there is no roots line; then there is at least one binding.

    `last_uses` has the offset in the text at which each label is last used.
    """

    bindings: tuple[Binding, ...]
    roots: tuple[Node, ...]
    last_uses: Mapping[str, int]

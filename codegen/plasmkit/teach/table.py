"""The teaching table: for each exposed entity, its names and the programs that use it."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, cast

from ..ir.operations import READS, gives, text_argument
from ..lang.limits import MAX_COLUMNS
from ..lang.scope import EntityId
from ..lang.spelling import method_label
from ..lang.surface import Surface, required
from . import cells
from .cells import TableRow, joined
from .glossary import Glossary, Snippet, Spelling, chain
from .signatures import Signatures
from .symbols import (
    Symbol,
    entity_key,
    live,
    method_key,
    relation_arguments,
    taught_arguments,
    taught_relations,
)
from .type_text import describe_members, inline_type

if TYPE_CHECKING:
    from ..ir.capabilities import Argument, Capability, Key, ValueRule
    from ..ir.catalog import Catalog, Relation


HEADER = "plasm_expr\tMeaning"

_MAX_DESCRIPTION_LENGTH = 240
_RULES = {
    "at_least_one": "give at least one of",
    "exactly_one": "give exactly one of",
    "all_or_none": "give all or none of",
    "implies": "the first needs the rest of",
    "mutually_exclusive": "give at most one of",
    "none_of": "never give",
}


def rows(
    known: Sequence[Symbol],
    catalogs: Mapping[str, Catalog],
    exposed: Collection[EntityId],
    *,
    read_only: bool = False,
    symbols: bool = False,
) -> list[TableRow]:
    """The whole table for `exposed`, whose symbols must all be in `known`.

    Exposing more entities adds rows, and changes the text of none. With `read_only`,
    writes and the names that only they use are left out. With `symbols`, the rows use
    `m#`, `p#` and `r#` in place of names, and define them.
    """
    ends = set(exposed)
    used = {id: catalogs[id] for id, _ in ends}
    numbered = live(known, used)
    kind = Glossary if symbols else Spelling
    spellings = {id: kind(catalog, numbered) for id, catalog in used.items()}
    table: list[TableRow] = []
    for entity in sorted(ends, key=lambda e: int(numbered[entity_key(e)][1:])):
        if isinstance(spelling := spellings[entity[0]], Glossary):
            block = list(_SymbolBlock(spelling, entity[1]).rows(ends, read_only))
            table += spelling.definitions(entity) + block
        else:
            table += _NamedBlock(spelling, entity[1]).rows(ends, read_only)
    return table


class _Block:
    """What the rows of one entity have in common, in names and in symbols."""

    def __init__(self, spelling: Spelling, name: str) -> None:
        self.spelling = spelling
        self.surface = Surface(spelling.catalog, name)
        self.id, self.entity = self.surface.id, self.surface.entity
        self.types = spelling.catalog["types"]
        self.symbol = spelling.symbols[entity_key(self.id)]
        self.reads = [c for c in self.surface.capabilities if c["kind"] in READS]
        self.writes = [c for c in self.surface.capabilities if c["kind"] not in READS]

    def _sorted(self, capabilities: Iterable[Capability]) -> list[Capability]:
        return sorted(capabilities, key=lambda c: method_key(self.id[0], c))

    def _relations(self, exposed: Collection[EntityId]) -> list[Relation]:
        return sorted(taught_relations(self.surface, exposed), key=lambda r: r["name"])

    def _title(self) -> str:
        return f"{cells.word(self.id[0])}:{cells.word(self.id[1])}"

    def _related(self) -> str:
        targets = {r["target"] for r in self.entity["relations"].values() if r["link"]}
        related = ", ".join(map(cells.word, sorted(targets - {self.id[1]})))
        return related and f"related: {related}"

    def _target(self, relation: Relation) -> str:
        target = self.spelling.symbols[entity_key((self.id[0], relation["target"]))]
        return _rows_of(target, relation)

    def _hop(self, relation: Relation) -> Snippet:
        """The relation after a read that leads to it, or alone if there is none."""
        name = self.spelling.relation(self.id, relation["name"])
        pairs = self.spelling.required(relation_arguments(self.surface, relation))
        shape = pairs.within(f"{name}{{", "}") if pairs.text else Snippet(name)
        sources = self._sources(lambda read: read["name"] != self.entity["default_get"])
        read = next((r for r in sources if self._leads(r, relation)), None)
        return chain([self._call(read), shape], ".") if read else shape

    def _conditions(self, capability: Capability) -> Iterator[str]:
        if any(a["origin"] == "open" for a in capability["arguments"]):
            yield "also takes any name=value"
        yield from self._rules(capability)
        if capability["unusable"]:
            yield f"unusable: {_described(capability['unusable'])}"

    def _sources(self, is_worse: Callable[[Capability], bool]) -> list[Capability]:
        """The reads that give this entity's rows, the plainest first."""
        own = (
            c for c in self.reads if c["result"] and c["result"]["entity"] == self.id[1]
        )
        return sorted(
            own,
            key=lambda read: (
                read["unusable"] is not None,
                is_worse(read),
                not _is_short(self.surface, read),
                len(required(read)),
            ),
        )

    def _is_bare(self, read: Capability) -> bool:
        """Whether the entity's symbol alone calls it."""
        plain = read["kind"] == "query" and not read["key"] and not required(read)
        return plain and self.surface.queries.choose(set()) == [read]

    def _columns(self, read: Capability) -> list[str]:
        """The fields that its rows have, or can be completed with."""
        has = self.surface.identity.union(read["provides"])
        fields = self.entity["fields"]
        return [f for f in fields if f in has or self.surface.get_providing(f)]

    def _leads(self, read: Capability, relation: Relation) -> bool:
        """Whether the relation can be followed from the rows of this read."""
        name, link, mapping = relation["name"], relation["link"], read["mapping"]
        if link and link["kind"] == "view":
            return mapping["transport"] == "view" and name in mapping["relations"]
        return set(self.surface.link_fields(name)) <= set(self._columns(read))

    def _call(self, capability: Capability) -> Snippet:
        return _call_snippet(self.spelling, self.surface, capability)

    def _returns(self, capability: Capability) -> str:
        if (result := capability["result"]) is None:
            return "returns ()"
        # Another entity goes by its name, which holds whether or not it is exposed.
        name = result["entity"]
        row = self.symbol if name == self.id[1] else cells.word(name)
        if "derived" in self.spelling.catalog["entities"][name]:
            row = self._members(name)  # It has no block to list them.
        return f"returns [{row}]" if result["many"] else f"returns {row}"

    def _members(self, entity: str) -> str:
        fields = self.spelling.catalog["entities"][entity]["fields"].values()
        members = [(f["name"], f["type"], f["required"]) for f in fields]
        return describe_members(members, self.types)

    def _borrowed_rows(self) -> list[str]:
        """The fields of what a group of methods gets, since it has no rows of its own."""
        entities = self.spelling.catalog["entities"]
        gets = (c for c in self.reads if c["kind"] == "get" and c["result"])
        names = () if self.entity["fields"] else dict.fromkeys(map(gives, gets))
        own = (
            n for n in names if entities[n]["fields"] and "derived" not in entities[n]
        )
        return [f"{cells.word(name)} is {self._members(name)}" for name in own]

    def _borrowed_key(self, capability: Capability) -> str:
        key = capability["key"]
        if key is None or key["entity"] == self.id[1]:
            return ""
        types = ", ".join(inline_type(p["type"], self.types) for p in key["parts"])
        return f"takes the key of {cells.word(key['entity'])} first: {types}"

    def _rules(self, capability: Capability) -> Iterator[str]:
        arguments = taught_arguments(capability["arguments"])
        symbols = {a["name"]: self.spelling.name(a) for a in arguments}

        def written(path: Sequence[str]) -> str:
            first = symbols.get(path[0]) or cells.name(path[0])
            return ".".join([first, *map(cells.name, path[1:])])

        rules: list[Any] = capability["rules"]
        needs = [[*map(written, r["paths"])] for r in rules if r["kind"] == "implies"]
        needed = dict.fromkeys(name for each in needs for name in each[1:])
        # An optional body has such a rule for each member, and they all say one thing.
        if needs[1:] and all(needed.keys() <= {*each} for each in needs):
            yield f"any of {','.join(each[0] for each in needs)} needs {','.join(needed)}"
            rules = [rule for rule in rules if rule["kind"] != "implies"]
        for rule in rules:
            if "path" in rule:
                bounded = cast("ValueRule", rule)
                value = bounded["value"]
                bound = cells.quoted(value) if isinstance(value, str) else value
                yield f"{written(bounded['path'])} {rule['kind']} {bound}"
            else:
                yield f"{_RULES[rule['kind']]} {','.join(map(written, rule['paths']))}"


class _NamedBlock(_Block):
    """An entity's rows in names. They rely on no other entity's.

    Reads come before writes, and each relation stands alone, so that leaving out writes
    or relations changes no other row.
    """

    def rows(
        self, exposed: Collection[EntityId], read_only: bool
    ) -> Iterator[TableRow]:
        signatures = Signatures(self.spelling.catalog, self.id[1])
        yield self._entity(signatures)
        said = {_described(self.entity["description"])}
        for read in self._sorted(self.reads):
            yield self._capability(read, signatures, said)
        for relation in self._relations(exposed):
            if relation["source"] == "relation":  # A field shows as `ref:Target`.
                yield self._relation(relation, signatures.branch())
        for write in self._sorted([] if read_only else self.writes):
            yield self._capability(write, signatures, said)

    def _members(self, entity: str) -> str:
        catalog = self.spelling.catalog
        fields = catalog["entities"][entity]["fields"].values()
        return Signatures(catalog, entity).columns(fields)

    def _entity(self, signatures: Signatures) -> TableRow:
        fields, sources = self.entity["fields"], self._sources(lambda read: False)
        readable = {name for read in sources for name in self._columns(read)}
        unread = [name for name in fields if sources and name not in readable]
        relations = ", ".join(
            f"{cells.name(name)}:{_rows_of(cells.word(each['target']), each)}"
            for name, each in self.entity["relations"].items()
            if each["link"] and each["source"] == "relation"
        )
        meaning = [
            self._title(),
            _described(self.entity["description"]),
            f"key: {','.join(map(cells.name, self.entity['key'])) or 'none'}",
            signatures.fields(fields.values()),
            f"no read gives: {','.join(map(cells.name, unread))}" if unread else "",
            relations and f"relations: {relations}",
            *self._borrowed_rows(),
        ]
        return TableRow(self.symbol, joined(meaning), "entity", self.id)

    def _capability(
        self, capability: Capability, signatures: Signatures, said: set[str]
    ) -> TableRow:
        kind, short = capability["kind"], _is_short(self.surface, capability)
        shape, description = self._call(capability), capability["description"]
        text = text_argument(capability) if short and kind == "search" else None
        arguments = [a for a in taught_arguments(capability["arguments"]) if a != text]
        is_plain = kind in READS or kind in self.surface.method_name(capability)
        meaning = [
            self._returns(capability),
            "" if is_plain else "write",
            "" if (description := _described(description)) in said else description,
            self._borrowed_key(capability),
            f"text is {signatures.arguments([text])}" if text else "",
            *_inputs(signatures, arguments, capability),
            *self._conditions(capability),
        ]
        said.add(description)
        name = capability["name"]
        return TableRow(
            shape.text, joined(meaning), "capability", self.id, name, shape.blanks
        )

    def _relation(self, relation: Relation, signatures: Signatures) -> TableRow:
        shape, name, link = self._hop(relation), relation["name"], relation["link"]
        arguments, call = relation_arguments(self.surface, relation), None
        if link and link["kind"] == "call":
            call = self.spelling.catalog["capabilities"][link["capability"]]
        meaning = [
            f"relation {self.symbol} → {self._target(relation)}",
            _described(relation["description"]),
            *_inputs(signatures, arguments, call),
        ]
        return TableRow(
            shape.text, joined(meaning), "relation", self.id, name, shape.blanks
        )


def _inputs(
    signatures: Signatures, arguments: Sequence[Argument], call: Capability | None
) -> list[str]:
    """What is new about the required arguments, then every optional one.

    Those that turn pages are left out, since a program reads every page by itself.
    """
    paged = _paging_parameters(call) if call else set()
    free = (a for a in arguments if a.get("wire", a["name"]) not in paged)
    needed = signatures.arguments((a for a in arguments if a["required"]), bare=False)
    optional = signatures.arguments(a for a in free if not a["required"])
    return [needed, optional and f"optional: {optional}"]


def _paging_parameters(capability: Capability) -> set[str]:
    mapping = capability["mapping"]
    if mapping["transport"] != "http" or not (paging := mapping["paging"]):
        return set()
    moving = {
        name for name, each in paging["params"].items() if each["kind"] != "fixed"
    }
    return moving.union(filter(None, [paging["size"]]))


class _SymbolBlock(_Block):
    """An entity's rows in symbols, less their definitions."""

    def __init__(self, glossary: Glossary, name: str) -> None:
        super().__init__(glossary, name)
        self.glossary = glossary

    def rows(
        self, exposed: Collection[EntityId], read_only: bool
    ) -> Iterator[TableRow]:
        yield self._projection()
        for group in ([] if read_only else self.writes, self.reads):
            yield from map(self._capability, self._sorted(group))
        yield from map(self._relation, self._relations(exposed))

    def _projection(self) -> TableRow:
        glossary, fields = self.glossary, self.entity["fields"]
        sources = self._sources(lambda read: not self._is_bare(read))
        read = max(sources, key=lambda read: len(self._columns(read)), default=None)
        shown = self._columns(read)[:MAX_COLUMNS] if read else []
        rest = self._names(name for name in fields if name not in shown)
        meaning = [
            self._title(),
            f"key: {self._names(self.entity['key']) or 'none'}",
            rest and f"{'other fields' if shown else 'fields'}: {rest}",
            self._related(),
            *self._borrowed_rows(),
            _described(self.entity["description"]),
            *glossary.notes(fields.values()),
        ]
        if read is None or not shown:
            return TableRow(
                self.symbol, joined(["entity", *meaning]), "entity", self.id
            )
        head = Snippet(self.symbol) if self._is_bare(read) else self._call(read)
        return TableRow(
            f"{head.text}[{self._names(shown)}]",
            joined([self._returns(read), "projection", *meaning]),
            "projection",
            self.id,
            read["name"],
            head.blanks,
        )

    def _capability(self, capability: Capability) -> TableRow:
        glossary, kind = self.glossary, capability["kind"]
        shape, short = self._call(capability), _is_short(self.surface, capability)
        arguments = taught_arguments(capability["arguments"])
        text = text_argument(capability) if short and kind == "search" else None
        label = method_label(self.id[1], capability["name"])
        what = [kind] if label == kind else [kind, cells.word(label)]
        description = _described(capability["description"])
        meaning = [
            self._returns(capability),
            "" if short and (description or label == kind) else " ".join(what),
            self._borrowed_key(capability),
            f"text: {glossary.name(text)}" if text else "",
            glossary.optional([a for a in arguments if a != text]),
            *self._conditions(capability),
            description,
            *glossary.notes(arguments),
        ]
        name = capability["name"]
        return TableRow(
            shape.text, joined(meaning), "capability", self.id, name, shape.blanks
        )

    def _relation(self, relation: Relation) -> TableRow:
        glossary, name = self.glossary, relation["name"]
        arguments = relation_arguments(self.surface, relation)
        # A reference field is described where its `p#` is.
        described = relation["description"] if relation["source"] == "relation" else ""
        meaning = [
            f"relation {self.symbol} → {self._target(relation)}",
            cells.name(name),
            glossary.optional(arguments),
            _described(described),
        ]
        shape = self._hop(relation)
        return TableRow(
            shape.text, joined(meaning), "relation", self.id, name, shape.blanks
        )

    def _names(self, names: Iterable[str]) -> str:
        return ",".join(self.glossary.name(self.entity["fields"][n]) for n in names)


def _rows_of(target: str, relation: Relation) -> str:
    return f"[{target}]" if relation["cardinality"] == "many" else target


def _described(text: str) -> str:
    return cells.prose(text, _MAX_DESCRIPTION_LENGTH)


def _call_snippet(
    spelling: Spelling, surface: Surface, capability: Capability
) -> Snippet:
    """It has every required input, and needs no entity exposed but its own."""
    entity = spelling.symbols[entity_key(surface.id)]
    key, arguments = capability["key"], taught_arguments(capability["arguments"])
    head, inside = Snippet(entity), Snippet("")
    if key and key["entity"] == surface.name:
        fields = [surface.entity["fields"][part["name"]] for part in key["parts"]]
        one = spelling.blank(fields[0]["type"])
        head = (spelling.pairs(fields) if fields[1:] else one).within(f"{entity}(", ")")
    elif key:
        inside = _borrowed(spelling, capability, key)
    if not _is_short(surface, capability):
        more = len(capability["arguments"]) > len(required(capability))
        pairs = [inside, spelling.required(arguments), Snippet(".." if more else "")]
        method = spelling.method(surface, capability)
        return chain([head, chain(pairs, ",").within(f".{method}(", ")")])
    if key:
        return head
    if capability["kind"] == "search" and (text := text_argument(capability)):
        rest = spelling.required([a for a in arguments if a["name"] != text["name"]])
        free = text["type"]["type"] == "string" and "constraints" not in text["type"]
        words = Snippet('"text"') if free else spelling.blank(text["type"])
        braces = rest.within("{", "}") if rest.text else rest
        return chain([words.within(f"{entity}~"), braces])
    return spelling.required(arguments).within(f"{entity}{{", "}")


def _is_short(surface: Surface, capability: Capability) -> bool:
    """Whether a form without its name selects it, whichever optional inputs are added."""
    arguments = capability["arguments"]
    if capability["key"]:
        return capability["name"] == surface.entity["default_get"] and not arguments
    if any(argument["origin"] in ("whole", "open") for argument in arguments):
        return False
    least, most = set(required(capability)), {a["name"] for a in arguments}
    if capability["kind"] == "query":
        if any(surface.is_get(least | {name}) for name in most):
            return False
        chosen = [surface.queries.choose(keys) for keys in (least, most)]
    elif capability["kind"] == "search" and (text := text_argument(capability)):
        rests = (keys - {text["name"]} for keys in (least, most))
        chosen = [surface.searches.choose(keys, text=True) for keys in rests]
    else:
        return False
    return all([c["name"] for c in found] == [capability["name"]] for found in chosen)


def _borrowed(spelling: Spelling, capability: Capability, key: Key) -> Snippet:
    """Another entity's key as arguments, each by a name that no argument has."""
    taken = {argument["name"] for argument in capability["arguments"]}
    pairs = []
    for part in key["parts"]:
        free = (n for n in (part["name"], *part["variables"]) if n not in taken)
        name = cells.in_shape(cells.name(next(free, part["name"])))
        pairs.append(spelling.blank(part["type"]).within(f"{name}="))
    return chain(pairs, ",")

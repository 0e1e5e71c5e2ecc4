"""Describes each resource: a method for each capability and relation."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from ..casing import snake
from ..ir import graph
from ..ir.operations import GETS, LISTS, READS, gives, route
from . import hints
from .annotations import Annotations
from .hints import (
    BOOL,
    NONE,
    OMIT,
    OMIT_TYPE,
    Choices,
    Exported,
    Hint,
    Subscript,
    Symbol,
    either,
)
from .layout import INDENT
from .names import FETCH, Names, Parameters
from .resource_names import ResourceNames
from .specs import Method, Mount, Parameter, Resource, Signature, Verb, narrow

if TYPE_CHECKING:
    from ..ir.bundle import Call
    from ..ir.capabilities import Argument, Capability, DeclaredReply
    from ..ir.catalog import Catalog, Entity, Link, Relation
    from ..ir.types import ValueType
    from ..lang.methods import MethodPrograms

_FETCH = Parameter(FETCH, [BOOL], Symbol("builtins", "True"))
_ONLY_WHEN_FETCHED = "Rows that the parent embeds are not filtered by the arguments."
_UNTYPED_REPLIES = {"text": hints.STR, "file": hints.DOWNLOAD, "empty": NONE}
_SUMMARIES = {
    "get": "Get one {thing}.",
    "singleton": "Get the {thing}.",
    "query": "List {thing} rows.",
    "search": "Search {thing} rows.",
    "create": "Create one {thing}.",
    "update": "Update one {thing}.",
    "delete": "Delete one {thing}.",
    "action": "Run the action `{name}`.",
}


class Resources:
    """Describes resources. `prove` then checks the programs of their methods.

    `proved` has, by capability, those that were proved for the same catalog before.
    """

    def __init__(
        self,
        catalog: Catalog,
        names: Names,
        annotations: Annotations,
        proved: Mapping[str, str] | None = None,
    ) -> None:
        self._proved = proved or {}
        self._catalog = catalog
        self._names = names
        self._annotations = annotations
        self._calls: dict[str, dict[str, Call]] = {}
        self._programs: MethodPrograms | None = None

    def describe(
        self, resource: ResourceNames
    ) -> tuple[Resource, dict[str, dict[str, Call]]]:
        """A resource, and what its methods call, by entity and program."""
        entities, methods, self._calls = self._catalog["entities"], [], {}
        for name, python in resource.capabilities.items():
            methods.append(
                self._capability(python, self._catalog["capabilities"][name])
            )
        for (name, relation), python in resource.relations.items():
            entity = entities[name]
            methods.append(
                self._relation(python, entity, entity["relations"][relation])
            )
        if owner := resource.owner:
            about = f"The methods for `{self._names.titles[owner]}` rows."
        else:
            about = f"The methods under `{'.'.join(resource.path)}`."
        counts = Counter(method.entity for method in methods)
        spec = Resource(
            entity=max(counts, key=counts.__getitem__, default=""),
            name=resource.name,
            async_name=resource.async_name,
            module_doc=about,
            doc=(owner and entities[owner]["description"].strip()) or about,
            methods=methods,
            get=resource.get,
            path=resource.path,
            mounts=tuple(sorted(mount(each, ".") for each in resource.children)),
        )
        return spec, self._calls

    def prove(self) -> None:
        """Raises unless each method that was described calls what it should."""
        if self._programs:
            self._programs.prove()

    def webhook_event(self) -> Hint:
        """What `unwrap` returns. A header can name an event that is new to the client."""
        declared = self._catalog["webhooks"]
        terms = [
            t for each in declared["events"].values() for t in self._read_type(each)
        ]
        return either(terms, *[hints.UNKNOWN] * bool(declared["event_header"]))

    def _program(self, capability: Capability, names: Parameters) -> str:
        if (name := capability["name"]) in self._proved:
            return self._proved[name]
        if self._programs is None:
            from ..lang.methods import MethodPrograms  # Slow, and a rename needs none.

            self._programs = MethodPrograms(self._catalog)
        return self._programs.write(name, names.parts, names.arguments)

    def _capability(self, name: str, capability: Capability) -> Method:
        key, arguments = capability["key"], capability["arguments"]
        keyed = self._catalog["entities"][(key or capability)["entity"]]
        names = Parameters(keyed, key, arguments)
        program = self._program(capability, names)
        self._calls.setdefault(capability["entity"], {})[program] = {
            "capability": capability["name"],
            "holes": [*names.parts.values(), *names.arguments.values()],
        }

        parts = [
            Parameter(names.parts[part["name"]], self._annotations.key_part(key, part))
            for key in ([key] if key else [])
            for part in key["parts"]
        ]
        keywords = []
        for argument in arguments:
            python = names.arguments[argument["name"]]
            hint = self._annotations.argument(capability, argument)
            required = argument["required"]
            keywords.append(
                Parameter(python, hint) if required else _optional(python, hint)
            )

        verb, result = self._result(capability)
        forms, signature = self._forms(capability, names, parts + keywords, result)
        row = signature.positional if len(forms) > 1 else None
        overloads = [
            each for form in forms for each in self._overloads(capability, names, form)
        ]

        described = [
            (python, keyed["fields"][part]["description"])
            for part, python in names.parts.items()
            if part in keyed["fields"]
        ]
        return Method(
            name=name,
            doc=_doc(
                self._summary(capability), described + _described(arguments, names)
            ),
            overloads=overloads if len(overloads) > 1 else [],
            signature=signature,
            verb=verb,
            model=(
                None
                if verb in ("_call", "_rows", "_send")
                else self._model(gives(capability))
            ),
            text=program,
            passed=[row.name] if row else [],
            entries={},
            holes=[parameter.name for parameter in parts + keywords],
            route=route(capability),
            capability=capability["name"],
            entity=capability["entity"],
            deprecated=capability.get("deprecated", False),
        )

    def _forms(
        self,
        capability: Capability,
        names: Parameters,
        parameters: list[Parameter],
        result: Hint,
    ) -> tuple[list[Signature], Signature]:
        """The ways to give the path's variables, and the signature that allows them all.

        A row comes first, with keywords for what it may lack, or goes under its own keyword.
        """
        key, rows_of = capability["key"], self._annotations.rows
        python = names.arguments | names.parts
        rules = [r for r in capability.get("path_rows", ()) if rows_of(r["entity"])]
        for rule in rules:
            last, rows = python[rule["inputs"][-1]], rows_of(rule["entity"])
            parameters = [
                (
                    Parameter(last, either(p.hint, *rows), p.default)
                    if p.name == last
                    else p
                )
                for p in parameters
            ]
        if len(names.parts) == 1:
            simple = Signature(parameters[0], parameters[1:], result)
            return [simple], simple
        plain = Signature(None, parameters, result)
        # By entity: the parameters that its row replaces, and those that it may fill.
        takes: dict[str, tuple[set[str], set[str]]] = {}
        for rule in rules:
            pairs = zip(rule["inputs"], rule["fields"], strict=True)
            *held, last = (python[name] for name, field in pairs if field)
            takes.setdefault(rule["entity"], ({last}, {*held}))
        if key and rows_of(key["entity"]):
            takes.setdefault(key["entity"], ({*names.parts.values()}, set()))
        if not takes:
            return [plain], plain

        def loosened(names: set[str], without: set[str]) -> list[Parameter]:
            return [
                _optional(each.name, each.hint) if each.name in names else each
                for each in parameters
                if each.name not in without
            ]

        is_keyed = [*takes] == [(key or capability)["entity"]]
        name = names.row if is_keyed or "row" in python.values() else "row"
        forms = []
        for index, (own, parents) in enumerate(ways := [*takes.values()]):
            if (own, parents) not in ways[:index]:
                alike = (e for e, way in takes.items() if way == (own, parents))
                row = Parameter(name, [term for e in alike for term in rows_of(e)])
                forms.append(Signature(row, loosened(parents, own), result))
        any_row = either([term for entity in takes for term in rows_of(entity)], NONE)
        filled = {each for own, parents in takes.values() for each in own | parents}
        whole = Signature(
            Parameter(name, any_row, NONE), loosened(filled, set()), result
        )
        return [*forms, plain], whole

    def _relation(self, name: str, entity: Entity, relation: Relation) -> Method:
        offered = self._offered(relation["link"])
        arguments = [argument for _, argument in offered]
        names = Parameters(entity, None, arguments, reserved=frozenset({FETCH}))
        keywords = [
            _optional(
                names.arguments[a["name"]], self._annotations.argument(capability, a)
            )
            for capability, a in offered
        ]
        row = Parameter(names.row, self._annotations.rows(entity["name"]))
        many = relation["cardinality"] == "many"
        target, thing = self._thing(relation["target"]), self._thing(entity["name"])
        summary = relation["description"].strip() or (
            f"List the {target} rows in this {thing}'s `{relation['name']}`."
            if many
            else f"Get the {target} in this {thing}'s `{relation['name']}`, if any."
        )
        link = relation["link"]
        if link and link["kind"] == "embedded" and self._offered(link["fallback"]):
            summary += f"\n\n{_ONLY_WHEN_FETCHED}"
        read = self._read(link)
        rows = self._row_type(read) if read else []
        rows = rows or self._annotations.rows(relation["target"]) or [hints.ANY]
        result: Hint = [Subscript(hints.ROWS, [rows])] if many else either(rows, NONE)
        return Method(
            name=name,
            doc=_doc(summary, _described(arguments, names)),
            overloads=[],
            signature=Signature(row, [_FETCH, *keywords], result),
            verb="_many" if many else "_one",
            model=self._model(relation["target"]),
            text=relation["name"],
            passed=[row.name, FETCH],
            entries=names.arguments,
            holes=[],
            route=route(read) if read else None,
            entity=entity["name"],
        )

    def _model(self, entity: str) -> Exported | None:
        name = self._names.models.get(entity)
        return Exported(name) if name else None

    def _result(self, capability: Capability) -> tuple[Verb, Hint]:
        """The helper of the base class that a method calls, and what that returns."""
        if replies := capability.get("replies"):
            plain = [reply for reply in replies if "switch" not in reply]
            lazy = any(reply["kind"] == "rows" for reply in plain)
            return "_rows" if lazy else "_call", self._replies(replies)
        if capability["result"] is None and capability["kind"] not in READS:
            return "_send", [hints.REPLY]
        rows = self._annotations.rows(gives(capability)) or [hints.ANY]
        typed = gives(capability) in self._names.models
        if capability["kind"] in LISTS:
            return "_list" if typed else "_rows", [Subscript(hints.ROWS, [rows])]
        if capability["kind"] in GETS:
            return "_get" if typed else "_call", rows
        if capability["result"] and capability["result"]["many"]:
            return "_write_many" if typed else "_call", [Subscript(hints.LIST, [rows])]
        return "_write" if typed else "_call", rows

    def _replies(self, replies: Sequence[DeclaredReply]) -> Hint:
        """The union of what each reply is returned as."""
        kinds = {reply["kind"] for reply in replies}
        if kinds == {"empty"}:
            return [hints.REPLY]
        if "rows" in kinds:  # Lazy, so made before any status is known.
            replies = [r for r in replies if r["kind"] == "rows" or "switch" in r]
        hint = either([term for reply in replies for term in self._reply(reply)])
        return sorted(hint, key=lambda term: term == NONE)

    def _reply(self, reply: DeclaredReply) -> Hint:
        if reply["kind"] in _UNTYPED_REPLIES:
            return [_UNTYPED_REPLIES[reply["kind"]]]
        value = self._read_type(reply["type"])
        if reply["kind"] == "json":
            return value
        if reply["kind"] != "rows":
            return [Subscript(hints.STREAM, [value])]
        body = [self._read_type(reply["envelope"])] if reply["envelope"] else []
        return [Subscript(hints.ROWS, [value, *body])]

    def _read_type(self, type: ValueType | None) -> Hint:
        hint: Hint = self._annotations.read(type) if type else [hints.ANY]
        match hint:
            case [Subscript(hints.ONE_OF, [union]), *others]:  # Only pydantic needs it.
                return [*union, *others]
        return hint

    def _row_type(self, read: Capability) -> Hint:
        """The type of the rows that a read declares. It is empty if it declares none."""
        hint: Hint = []
        for reply in read.get("replies", ()):
            if reply["type"] and "switch" not in reply:
                type = graph.resolve(reply["type"], self._catalog["types"])
                row = type["items"] if type["type"] == "array" else reply["type"]
                hint += self._read_type(graph.with_null(row, False))
        return either(hint)

    def _overloads(
        self, capability: Capability, names: Parameters, form: Signature
    ) -> list[Signature]:
        """A signature for each kind of reply that an argument can ask for."""
        replies = capability.get("replies", [])
        plain = [reply for reply in replies if "switch" not in reply]
        streams = [reply for reply in replies if "switch" in reply]
        if not plain:
            return [form]
        if not streams:
            return self._by_media_type(capability, names, form, plain)
        unstreamed = form._replace(result=self._replies(plain))
        forms = self._by_media_type(capability, names, unstreamed, plain)
        switch = names.arguments[streams[0]["switch"]]
        on, off = Choices.of((True,)), Choices.of((False,))
        return [
            narrow(form, switch, on, self._replies(streams), required=True),
            *(narrow(each, switch, off, each.result, required=False) for each in forms),
            form,
        ]

    def _by_media_type(
        self,
        capability: Capability,
        names: Parameters,
        form: Signature,
        replies: list[DeclaredReply],
    ) -> list[Signature]:
        """Without `accept`, a call asks for the first media type of each status."""
        accept = next(filter(_is_accept, capability["arguments"]), None)
        if accept is None or accept["type"]["type"] != "select":
            return [form]
        if any(reply["kind"] == "rows" for reply in replies):
            return [form]
        firsts = {reply["status"]: reply for reply in reversed(replies)}
        usual = self._replies([r for r in replies if r is firsts[r["status"]]])
        groups: dict[str, tuple[Hint, list[str]]] = {repr(usual): (usual, [])}
        for media_type in accept["type"]["choices"]:
            asked = {r["status"]: r for r in replies if r["media_type"] == media_type}
            chosen = firsts | asked
            result = self._replies([r for r in replies if r is chosen[r["status"]]])
            groups.setdefault(repr(result), (result, []))[1].append(media_type)
        name = names.arguments[accept["name"]]
        return [
            narrow(form, name, Choices((*types,)), result, required=result != usual)
            for result, types in groups.values()
        ]

    def _read(self, link: Link | None) -> Capability | None:
        """The read that a relation always makes, if there is one."""
        if link is None or link["kind"] == "view" or link["kind"] == "embedded":
            return None
        name = link["capability"] if link["kind"] == "call" else link["get"]
        return self._catalog["capabilities"][name]

    def _offered(self, link: Link | None) -> list[tuple[Capability, Argument]]:
        """The arguments that a caller may give to the read that a relation makes."""
        if link is None or link["kind"] == "view":
            return []
        if link["kind"] == "call":
            read = self._catalog["capabilities"][link["capability"]]
            # A relation gives rows, so nothing may ask its read for another reply.
            fixed = {
                *link["bindings"],
                *(r.get("switch") for r in read.get("replies", ())),
            }
            return [(read, a) for a in read["arguments"] if a["name"] not in fixed]
        fallback = self._offered(
            link["fallback"] if link["kind"] == "embedded" else None
        )
        if link["get"] is None:
            return fallback
        # An argument that both reads take goes to both, and is checked by the get.
        read = self._catalog["capabilities"][link["get"]]
        offered = {a["name"]: (capability, a) for capability, a in fallback}
        own = [a for a in read["arguments"] if a["required"] or a["name"] in offered]
        for argument in own:
            offered.pop(argument["name"], None)
        return [*((read, argument) for argument in own), *offered.values()]

    def _summary(self, capability: Capability) -> str:
        named = capability["kind"] in READS and gives(capability) in self._names.titles
        about = gives(capability) if named else capability["entity"]
        summary = capability["description"].strip() or _SUMMARIES[
            capability["kind"]
        ].format(thing=self._thing(about), name=capability["name"])
        if capability.get("deprecated"):
            summary += "\n\nDeprecated."
        if reason := capability["unusable"]:
            return f"{summary}\n\nEvery call fails: {reason}"
        return summary

    def _thing(self, entity: str) -> str:
        return snake(self._names.titles[entity]).replace("_", " ")


def mount(resource: ResourceNames, folder: str) -> Mount:
    """`folder` is the start of a relative import from the package of resources."""
    module = folder + resource.stem
    return Mount(resource.path[-1], module, resource.name, resource.async_name)


def _is_accept(argument: Argument) -> bool:
    is_header = argument.get("location") == "header"
    return is_header and (argument.get("wire") or "").lower() == "accept"


def _optional(name: str, hint: Hint) -> Parameter:
    return Parameter(name, either(hint, OMIT_TYPE), OMIT)


def _described(
    arguments: Iterable[Argument], names: Parameters
) -> list[tuple[str, str]]:
    return [
        (
            names.arguments[each["name"]],
            "Deprecated. " * each.get("deprecated", False) + each["description"],
        )
        for each in arguments
    ]


def _doc(summary: str, parameters: Iterable[tuple[str, str]]) -> str:
    entries = [
        f"{INDENT}{name}: " + text.strip().replace("\n", f"\n{INDENT * 2}")
        for name, text in parameters
        if text.strip()
    ]
    return "\n".join([summary, "", "Args:", *entries]) if entries else summary

"""A capability's inputs: the arguments it declares, and the variables its mapping reads."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeAlias, cast

from ..ir.graph import allows_null, with_null
from ..ir.operations import READS, bodies_of
from .context import Context
from .documents import Map, Place, Seq
from .value_types import (
    UNKNOWN,
    description_of,
    glosses_of,
    named_type,
    reference,
    type_of,
)

if TYPE_CHECKING:
    from ..ir.capabilities import Argument, Key, PresenceRule, Role
    from ..ir.mappings import (
        Condition,
        EvmCallMapping,
        EvmLogsMapping,
        Expression,
        HttpMapping,
        Target,
    )
    from ..ir.types import Member, ValueType, Variant

_LISTS: dict[str, Role] = {
    "parameters": "filter",
    "scope": "scope",
    "selection": "filter",
    "controls": "response_control",
}
SCHEMAS = ("input_schema", "arguments", "payload")


def new_argument(
    name: str,
    type: ValueType,
    *,
    required: bool,
    origin: Literal["declared", "implied", "whole", "open"] = "implied",
    role: Role = "filter",
    description: str = "",
) -> Argument:
    return {
        "name": name,
        "code_name": None,
        "type": type,
        "required": required,
        "nullable": False,
        "role": role,
        "description": description,
        "origin": origin,
        "bound": True,
        "in_input": False,
        "as_text": False,
        "hints": {},
    }


def spread_parts(argument: Argument) -> list[str]:
    """The variables that a compound reference of role `scope` binds besides its own."""
    type = argument["type"]
    return (
        type["parts"] if type["type"] == "ref" and argument["role"] == "scope" else []
    )


class Inputs:
    """The declared `arguments` by name, and the `places` of their names.

    `open` says that the input object takes members besides these. `with_schema` names
    the parameters that have an `x-schema`.
    """

    def __init__(self, context: Context, name: str, capability: Map) -> None:
        self._context = context
        self._words = context.method_words(name)
        self.with_schema: set[str] = set()
        self.arguments: dict[str, Argument] = {}
        self.places: dict[str, Place] = {}
        self.open = False
        for key, role in _LISTS.items():
            for node in capability.get(key, ()):
                self._parameter(node, role)
        for key in SCHEMAS:
            if key in capability:
                self._schema(capability[key], bool(capability.get("parameters")))
        if capability.get("scope_aggregate_key_policy") == "omit_when_redundant":
            for argument in self.arguments.values():
                argument["bound"] = not spread_parts(argument)

    def _schema(self, schema: Map, beside_parameters: bool) -> None:
        shape = schema["input_type"]
        if shape["type"] == "object":
            self.open |= shape.get("additional_fields", False)
            for node in shape["fields"]:
                self._parameter(node, "filter")
        elif shape["type"] != "none":
            if beside_parameters:
                message = "beside `parameters`, the input type must be `object`"
                self._context.report.add("unfit-type", shape.value_at("type"), message)
            argument = new_argument(
                "input",
                _input_type(self._context, shape),
                required=True,
                origin="whole",
                description=schema.get("description", ""),
            )
            self._add(argument, schema.at)

    def _parameter(self, node: Map, role: Role) -> None:
        type = _type(self._context, node, self._words)
        if "x-schema" in node:
            self.with_schema.add(node["name"])
        argument = new_argument(
            node["name"],
            with_null(type, False) if "x-schema" in node else type,
            required=node.get("required", False),
            origin="declared",
            role=node.get("role", role),
            description=description_of(self._context, node),
        )
        argument["code_name"] = node.get("x-name")
        nullable = "x-schema" in node and allows_null(type)
        argument["nullable"] = node.get("x-nullable", nullable)
        if node.get("x-deprecated"):
            argument["deprecated"] = True
        argument["hints"] = node.pick("default", "sink_class", "selection_effect")
        if "value_ref" in node:
            argument["hints"] |= glosses_of(self._context, node)
        self._add(argument, node.value_at("name"))

    def _add(self, argument: Argument, at: Place) -> None:
        name = argument["name"]
        if name in self.arguments:
            message = f"there is already a parameter called `{name}`"
            self._context.report.add("duplicate-name", at, message)
        else:
            self.arguments[name] = argument
            self.places[name] = at


def _type(context: Context, node: Map, *owner: str) -> ValueType:
    if "x-schema" in node:
        return context.schema_type(node, "x-schema", [*owner, node["name"]])
    if "value_ref" in node:
        return type_of(context, node)
    return _input_type(context, node["input_type"])


def _input_type(context: Context, node: Map) -> ValueType:
    match node["type"]:
        case "object":
            members = _members(context, node["fields"])
            open = node.get("additional_fields", False)
            return {"type": "object", "members": members, "open": open}
        case "array":
            items = _input_type(context, node["element_type"])
            array: ValueType = {"type": "array", "items": items}
            if bounds := node.pick("min_length", "max_length"):
                array["constraints"] = cast(Any, bounds)
            return array
        case "union":
            return {"type": "union", "variants": _variants(context, node["variants"])}
        case "value" if isinstance(node["field_type"], Map):
            return reference(context, node["field_type"]["entity_ref"])
        case "value":
            return named_type(context, node["field_type"], node)
    message = "`none` is only for the whole input"
    context.report.add("unfit-type", node.value_at("type"), message)
    return UNKNOWN


def _members(context: Context, fields: Seq) -> list[Member]:
    context.check_distinct(fields, "name", "field")
    return [_member(context, node) for node in fields]


def _member(context: Context, node: Map) -> Member:
    element_key = node.get("wire_array_element_key")
    nested = [] if element_key else node.seq("wire_json_path").texts()
    return {
        "name": node["name"],
        "code_name": node.get("x-name"),
        "type": _type(context, node),
        "required": node.get("required", False),
        "nullable": node.get("x-nullable", False),
        "description": description_of(context, node),
        "path": nested or [node["name"]],
        "element_key": element_key,
    }


def _tag(wire: Map) -> str | int | bool:
    return value if isinstance(value := wire["value"], int) else wire.text("value")


def _variants(context: Context, nodes: Seq) -> list[Variant]:
    context.check_distinct(nodes, "name", "variant")
    return [_variant(context, node) for node in nodes]


def _variant(context: Context, node: Map) -> Variant:
    members = _members(context, node["fields"])
    return {
        "type": {"type": "object", "members": members, "open": False},
        "tag_field": node["wire"]["field"],
        "tags": [_tag(node["wire"])],
        "name": node["name"],
        "description": node.get("description", ""),
        "constructor": node.get("constructor_symbol"),
    }


Site: TypeAlias = Literal["path", "envelope", "elsewhere"]
"""The envelope is the query, the headers and the cookies."""

Mode: TypeAlias = Literal["needed", "guarded", "tested", "offered"]
"""A `needed` variable has to exist. A `guarded` one is read under its own `exists`,
which is where it is `tested`. An `offered` one is read if something else binds it."""

_MAIL: dict[bool, dict[Mode, tuple[str, ...]]] = {
    False: {
        "needed": ("from", "to", "subject", "plainBody"),
        "offered": ("threadId", "inReplyTo", "references"),
    },
    True: {
        "needed": ("from", "plainBody", "parent_headerMessageId"),
        "offered": ("to", "subject"),
    },
}


class Use(NamedTuple):
    """One read of a variable. With `as_text` it goes where a null cannot."""

    name: str
    at: Place
    mode: Mode = "offered"
    site: Site = "elsewhere"
    as_text: bool = False


def find_uses(
    mapping: HttpMapping | EvmCallMapping | EvmLogsMapping,
    certain: Mapping[str, bool],
    places: Mapping[int, Place],
) -> list[Use]:
    """`certain` says which variables are always bound, and which never are."""
    finder = _Finder(certain, places)
    if mapping["transport"] == "http":
        finder.http(mapping)
    else:
        values = (
            mapping["arguments"]
            if mapping["transport"] == "evm_call"
            else mapping["topics"]
        )
        for value in (mapping["contract"], *values):
            finder.expression(value, "elsewhere", False, {})
    return finder.uses


class _Finder:
    def __init__(
        self, certain: Mapping[str, bool], places: Mapping[int, Place]
    ) -> None:
        self.certain = certain
        self.places = places
        self.uses: list[Use] = []

    def http(self, mapping: HttpMapping) -> None:
        self.target(mapping)
        for body in bodies_of(mapping):
            if body["format"] == "multipart":
                values = [part["content"] for part in body["parts"]]
                values += [body["rest"]] if "rest" in body else []
            else:
                values = [body["value"]]
            as_text = body is mapping["body"] and body["format"] != "json"
            for value in values:
                self.expression(value, "elsewhere", as_text, {})
        response = mapping["response"]
        if response["auxiliary"]:
            self.target(response["auxiliary"])
        if (step := response["preprocess"]) and step["kind"] == "pluck":
            self.uses.append(Use(step["variable"], self.places[id(step)], "guarded"))

    def target(self, target: Target) -> None:
        for segment in target["path"]:
            if not isinstance(segment, str):
                at = self.places[id(segment)]
                self.uses.append(Use(segment["name"], at, "needed", "path", True))
        for value in (target["query"], target["headers"], target.get("cookies")):
            if value is not None:
                self.expression(value, "envelope", True, {})

    def expression(
        self, node: Expression, site: Site, as_text: bool, guards: dict[str, bool]
    ) -> None:
        """`guards` holds the outcome of each `exists` that leads here."""
        if node["type"] == "var":
            guard = guards.get(node["name"])
            if guard is not False:
                mode: Mode = "guarded" if guard else "needed"
                at = self.places[id(node)]
                self.uses.append(Use(node["name"], at, mode, site, as_text))
        elif node["type"] == "if":
            test = node["condition"]
            outcome = self.condition(test, site, guards)
            for holds, branch in ((True, node["then"]), (False, node["otherwise"])):
                if outcome in (None, holds):
                    learnt = {test["name"]: holds} if test["type"] == "exists" else {}
                    self.expression(branch, site, as_text, guards | learnt)
        elif node["type"] == "mail":
            for mode, names in _MAIL[node["reply"]].items():
                at = self.places[id(node)]
                self.uses += (Use(name, at, mode, site, True) for name in names)
        else:
            for child in _children(node):
                self.expression(
                    child, site, as_text or node["type"] == "format", guards
                )

    def condition(
        self, node: Condition, site: Site, guards: dict[str, bool]
    ) -> bool | None:
        """Its outcome, if that is always the same."""
        if node["type"] == "exists":
            name = node["name"]
            self.uses.append(Use(name, self.places[id(node)], "tested", site))
            return guards.get(name, self.certain.get(name))
        operands = (
            [node["value"]] if node["type"] == "bool" else [node["left"], node["right"]]
        )
        for operand in operands:
            self.expression(operand, site, False, guards)
        values = [each["value"] for each in operands if each["type"] == "const"]
        if len(values) < len(operands):
            return None
        if len(values) == 1:
            return bool(values[0])
        if values[0] != values[1]:
            return False
        # Python holds 1, 1.0 and true equal, so only the plain cases are decided here.
        same = type(values[0]) is type(values[1])
        return True if same and not isinstance(values[0], list | dict) else None


def _children(node: Expression) -> list[Expression]:
    if node["type"] == "object":
        return [*node["fields"].values(), *([node["rest"]] if "rest" in node else [])]
    if node["type"] == "array":
        return node["elements"]
    if node["type"] == "format":
        return node["parts"]
    return [node["value"]] if node["type"] == "join" else []


class CapabilityDraft:
    """A capability's declaration, and what its preflight or view adds to its mapping.

    `uses` are their reads of variables, and `named` those that have to be parameters.
    `supplied` are the variables that they bind. Each of `wanted` becomes an argument
    unless something else binds its name. `key_names` gives key parts further names, and
    with `reads_key` the key is taken whatever the mapping does. `gives` is the entity of
    a read's rows.

    If it `has_route`, placing the parameters has chosen its `key`, and may have added
    `rules`.
    """

    def __init__(self, context: Context, name: str, node: Map) -> None:
        self.name = name
        self.node = node
        self.kind: str = node["kind"]
        self.entity = context.entities[node["entity"]]
        result = context.results.get(name) if self.kind in READS else None
        gives = result["entity"] if result else node.get("x-result", "")
        self.gives = context.entities.get(gives, self.entity)
        self.inputs = Inputs(context, name, node)
        self.uses: list[Use] = []
        self.named: list[Use] = []
        self.supplied: set[str] = set()
        self.wanted: dict[str, Argument] = {}
        self.key_names: dict[str, list[str]] = {}
        self.reads_key = False
        self.has_route = False
        self.key: Key | None = None
        self.rules: list[PresenceRule] = []
        self.doubtful = node.damaged or node["entity"] in context.doubtful_entities

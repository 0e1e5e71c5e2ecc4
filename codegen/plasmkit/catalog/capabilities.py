"""Lowers each capability, with its mapping and its rules for arguments."""

from __future__ import annotations

from collections.abc import Collection
from typing import TYPE_CHECKING, TypeAlias

from ..ir.operations import LISTS, READS, locate_arguments
from ..values.numbers import ExactNumber
from .context import Context
from .documents import Map, Place, split_keys
from .http import lower_http
from .inputs import SCHEMAS, CapabilityDraft, Use
from .preflight import lower_preflight, value_checks
from .replies import check_switches, lower_error_replies, provided_fields
from .report import check_pattern
from .value_types import UNKNOWN
from .variables import (
    Variables,
    check_parameters,
    check_variables,
    check_view_inputs,
    unsent_rules,
)
from .views import lower_view, note_reads

if TYPE_CHECKING:
    from ..ir.capabilities import PresenceRule, ValueRule

if TYPE_CHECKING:
    from ..ir.capabilities import Capability, PathRow, Result
    from ..ir.mappings import EvmCallMapping, EvmLogsMapping, HttpMapping, ViewMapping
    from ..ir.types import Hints, ValueType

    _Mapping: TypeAlias = HttpMapping | ViewMapping | EvmCallMapping | EvmLogsMapping

_HINTS = (
    "discovery",
    "output",
    "identity_key",
    "deterministic",
    "sanitizes",
    "invalidates_entities",
    "workflow_identity",
)
_STAND_IN: ViewMapping = {
    "transport": "view",
    "name": "",
    "description": "",
    "scope": [],
    "nodes": [],
    "output": {},
    "relations": {},
}


def lower_capabilities(context: Context) -> None:
    """Fill `context.capabilities`, in the catalog's order."""
    declared = context.domain.map("capabilities")
    names = [name for name in declared if declared[name]["entity"] in context.entities]
    errors = lower_error_replies(context, context.domain, "")
    # A capability is lowered after those that it calls: a read's checks call plain
    # reads without checks, views call plain reads, and a write's steps call any read.
    plain = {
        name: None
        for name in names
        if declared[name]["kind"] in READS and "view" not in context.mappings.map(name)
    }
    for name in sorted(plain, key=lambda name: bool(value_checks(declared[name]))):
        _lower(context, name, {}, errors)
    written = context.domain.map("views")
    views = {name: lower_view(context, name, view) for name, view in written.items()}
    rest = (name for name in names if name not in plain)
    for name in sorted(rest, key=lambda name: declared[name]["kind"] not in READS):
        _lower(context, name, views, errors)
    context.capabilities = {name: context.capabilities[name] for name in names}
    check_view_inputs(context)


def _lower(
    context: Context,
    name: str,
    views: dict[str, ViewMapping],
    errors: dict[str, ValueType],
) -> None:
    """`errors` are the domain's error replies."""
    node = context.domain["capabilities"][name]
    draft = CapabilityDraft(context, name, node)
    draft.doubtful |= any(a["type"] is UNKNOWN for a in draft.inputs.arguments.values())
    check_parameters(context, draft)
    preflight = lower_preflight(context, draft)
    mapping = _mapping(context, draft, views)
    if mapping is None:
        mapping, draft.doubtful = _STAND_IN, True
    variables = Variables(context, draft, mapping)
    unusable = None if draft.doubtful else check_variables(context, draft, variables)
    if draft.doubtful:
        context.doubtful_capabilities.add(name)
    known = {*draft.inputs.arguments, *(each["name"] for each in variables.arguments)}
    open = draft.doubtful or any(a["origin"] == "open" for a in variables.arguments)
    result = _result(context, draft)
    capability: Capability = {
        "name": name,
        "code_name": node.get("x-name"),
        "entity": node["entity"],
        "kind": node["kind"],
        "description": node.get("description", ""),
        "key": variables.key,
        "arguments": variables.arguments,
        "input_object": variables.input_object,
        "rules": [
            *lower_rules(context, node, None if open else sorted(known)),
            *draft.rules,
            *unsent_rules(draft, variables),
        ],
        "preflight": preflight,
        "mapping": mapping,
        "result": result,
        "provides": _provides(context, draft, result, mapping),
        "idempotent": node.get("x-idempotent")
        or node.map("output").get("idempotent", False),
        "unusable": unusable,
        "hints": _hints(node),
    }
    if name in context.replies:
        capability["replies"] = context.replies[name]
        if not draft.doubtful:
            check_switches(context, node, capability)
    if "x-error-replies" in node:
        errors = lower_error_replies(context, node, name)
    if errors and mapping["transport"] == "http":
        capability["error_replies"] = errors
    if "x-resource" in node:
        capability["resource"] = node["x-resource"].split(".")
    if node.get("x-deprecated"):
        capability["deprecated"] = True
    locate_arguments(capability)
    if not draft.doubtful and (rows := _path_rows(context, node, capability)):
        capability["path_rows"] = rows
    context.capabilities[name] = capability


def _path_rows(context: Context, node: Map, capability: Capability) -> list[PathRow]:
    """Those of `x-path-rows`, and the row of its key if that is not among them."""
    mapping, key = capability["mapping"], capability["key"]
    if "x-path-rows" not in node or mapping["transport"] != "http":
        return []
    parts = key["parts"] if key else []
    inputs = {each["name"]: each["name"] for each in capability["arguments"]}
    inputs |= {name: part["name"] for part in parts for name in part["variables"]}
    path = [
        inputs.get(s["name"], "") for s in mapping["path"] if not isinstance(s, str)
    ]
    rows: list[PathRow] = []
    for each in node["x-path-rows"]:
        entity, fields = context.entities.get(each["entity"]), each["fields"]
        if entity is None or each["entity"] in context.doubtful_entities:
            continue
        for index, field in enumerate(fields):
            if field != "_" and field not in entity["fields"]:
                at, what = fields.places[index], f"field of `{entity['name']}`"
                context.report.unknown("bad-value", at, what, field, entity["fields"])
        if len(fields) > len(path) or fields[-1:] == ["_"]:
            message = "`fields` must end with a field for a variable of the path"
            context.report.add("bad-value", each.value_at("fields"), message)
        elif fields and all(path[: len(fields)]):
            rows.append(
                {
                    "entity": entity["name"],
                    "inputs": path[: len(fields)],
                    "fields": [None if field == "_" else field for field in fields],
                    "excluded": each["except"].texts() if "except" in each else [],
                }
            )
    if key and all(each["entity"] != key["entity"] for each in rows):
        own = [part["name"] for part in parts]
        rows.append(
            {"entity": key["entity"], "inputs": own, "fields": [*own], "excluded": []}
        )
    return rows


def _mapping(
    context: Context, draft: CapabilityDraft, views: dict[str, ViewMapping]
) -> _Mapping | None:
    node = context.mappings.get(draft.name)
    if node is None:
        if (
            draft.name not in context.mappings.dropped
            and "derive" not in draft.node.dropped
        ):
            message = f"`{draft.name}` has no mapping"
            context.report.add("missing-mapping", draft.node.at, message)
        return None
    draft.doubtful |= node.damaged
    transport = node.get("transport") or "http"
    if transport in ("http", "graphql"):
        return lower_http(context, node, draft)
    for key in ("x-takes", "x-bodies", "x-returns", "x-replies"):
        context.forbid(draft.node, key, f"with `transport: {transport}`")
    if draft.kind not in READS:
        message = (
            f"`{transport}` is for reads, and `{draft.name}` is of kind `{draft.kind}`"
        )
        context.report.add("wrong-capability", node.value_at("transport"), message)
        return None
    return (
        _view(context, draft, node, views)
        if transport == "view"
        else _evm(context, draft, node)
    )


def _view(
    context: Context, draft: CapabilityDraft, node: Map, views: dict[str, ViewMapping]
) -> ViewMapping | None:
    view = context.domain.map("views").get(node["view"])
    if view is None:
        return None
    if draft.gives is not draft.entity:
        context.forbid(draft.node, "x-result", "with a view")
        return None
    if view["entity"] != draft.entity["name"]:
        message = (
            f"`{node['view']}` gives `{view['entity']}`,"
            f" but `{draft.name}` belongs to `{draft.entity['name']}`"
        )
        context.report.add("view-mismatch", node.value_at("view"), message)
        return None
    draft.doubtful |= view.damaged
    note_reads(context, draft, view)
    return views[node["view"]]


def _evm(context: Context, draft: CapabilityDraft, node: Map) -> _Mapping | None:
    from . import evm  # few catalogs need it

    if node["transport"] == "evm_call":
        return evm.lower_call(context, node, draft.gives["name"])
    mapping = evm.lower_logs(context, node, draft.gives["name"])
    for argument in evm.block_arguments(mapping) if mapping else ():
        draft.wanted[argument["name"]] = argument
        draft.uses.append(Use(argument["name"], node.at))
    return mapping


def _result(context: Context, draft: CapabilityDraft) -> Result | None:
    if draft.name in context.results:
        return context.results[draft.name]
    node, output = draft.node, draft.node.map("output")
    own: Result = {"entity": node["entity"], "many": draft.kind in LISTS}
    if draft.kind in READS:
        return {"entity": draft.gives["name"], "many": own["many"]}
    context.forbid(node, "x-result", "on a write, which has `output` for that")
    if "entity_type" in output:
        return {"entity": output["entity_type"], "many": output["type"] == "collection"}
    if draft.kind == "action" and not (output or node.get("provides") or node.damaged):
        message = "an action needs `output`, declared replies, or fields in `provides`"
        context.report.add("missing-key", node.at, message)
    return (
        None if draft.kind == "delete" or (output and not node.get("provides")) else own
    )


def _provides(
    context: Context, draft: CapabilityDraft, result: Result | None, mapping: _Mapping
) -> list[str]:
    entity = context.entities.get(result["entity"]) if result else draft.entity
    if entity is None or any(
        key in draft.node.dropped for key in ("output", "x-result")
    ):
        return []
    fields, written = entity["fields"], draft.node.seq("provides")
    relations = context.domain.map("entities").map(entity["name"]).map("relations")
    for name, at in written.placed():
        if name not in fields and not relations.wrote(name):
            what = f"field of `{entity['name']}`"
            context.report.unknown("provides-non-field", at, what, name, fields)
    default = list(fields) if draft.kind in READS else []
    if result and draft.name in context.replies:
        default = provided_fields(context, entity, context.replies[draft.name])
    names = dict.fromkeys(written or default)
    filled = mapping["output"] if mapping["transport"] == "view" else fields
    return [name for name in names if name in filled]


def _hints(node: Map) -> Hints:
    hints = node.pick(*_HINTS)
    for key in SCHEMAS:
        if key in node:
            hints |= node[key].pick("examples") | node[key].map("validation").pick(
                "allow_null"
            )
    return hints


_OPERANDS: dict[str, tuple[tuple[type, ...], str]] = {
    "min_length": ((int,), "an integer"),
    "max_length": ((int,), "an integer"),
    "min_value": ((int, float, ExactNumber), "a number"),
    "max_value": ((int, float, ExactNumber), "a number"),
    "pattern": ((str,), "text"),
}


def lower_rules(
    context: Context, capability: Map, known: Collection[str] | None
) -> list[ValueRule | PresenceRule]:
    """`known` names the arguments, or is None if a rule may name others too."""
    rules: list[ValueRule | PresenceRule] = []
    for key in SCHEMAS:
        if key in capability and "validation" in capability[key]:
            rules += _Rules(context, capability[key], known).lower()
    return rules


class _Rules:
    def __init__(
        self, context: Context, schema: Map, known: Collection[str] | None
    ) -> None:
        self.report = context.report
        self.validation: Map = schema["validation"]
        self.whole = schema["input_type"]["type"] not in ("object", "none")
        self.known = known

    def lower(self) -> list[ValueRule | PresenceRule]:
        predicates = self.validation.seq("predicates")
        return [
            *(
                self._value(node)
                for node in predicates
                if node["operator"] in _OPERANDS
            ),
            *map(self._presence, self.validation.seq("cross_field_rules")),
        ]

    def _value(self, node: Map) -> ValueRule:
        operator, value, at = node["operator"], node["value"], node.value_at("value")
        types, wanted = _OPERANDS[operator]
        if type(value) not in types:
            self.report.add("wrong-type", at, f"`{operator}` takes {wanted}")
        elif operator == "pattern":
            check_pattern(value, at, self.report)
        return {
            "kind": operator,
            "path": self._path(node["field_path"], node.value_at("field_path")),
            "value": value,
            "message": node["error_message"],
        }

    def _presence(self, node: Map) -> PresenceRule:
        fields = node["fields"]
        if node["rule_type"] == "implies" and len(fields) < 2 and not fields.damaged:
            message = "`implies` takes a field and the one that it needs"
            self.report.add("bad-value", node.value_at("fields"), message)
        return {
            "kind": node["rule_type"],
            "paths": [self._path(field, at) for field, at in fields.placed()],
            "message": node["error_message"],
        }

    def _path(self, dotted: str, at: Place) -> list[str]:
        path = split_keys(dotted) or [dotted]
        if self.whole:
            return path if path[0] == "input" else ["input", *path]
        if self.known is None:
            return path
        if dotted in self.known:
            return [dotted]
        if path[0] not in self.known:
            self.report.unknown(
                "unknown-parameter", at, "parameter", path[0], self.known
            )
        return path

"""Places each parameter of a capability that has an `x-route` in its request."""

from __future__ import annotations

import re
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, cast

from ..ir.graph import ANY, allows_null, json_kinds, resolve, with_null
from ..ir.operations import LISTS, READS, sent_variables
from .bodies import TOKEN, BodySchemas, any_of, presence_rule, value_kinds
from .context import Context
from .documents import Map, Place, Seq
from .inputs import CapabilityDraft, Use, find_uses, new_argument, spread_parts
from .replies import essence, is_json
from .report import listed
from .variables import choose_key, key_owner, key_parameters, key_variables

if TYPE_CHECKING:
    from ..ir.capabilities import Argument
    from ..ir.mappings import (
        Expression,
        HttpMapping,
        MultipartBody,
        Object,
        Style,
        ValueBody,
        Var,
    )
    from ..ir.types import ValueType

_JSON, _FORM = "application/json", "application/x-www-form-urlencoded"
_IDEMPOTENCY_KEY = re.compile("(?i)(x-)?idempotency-key").fullmatch
_QUERY_STYLES = ("form", "spaceDelimited", "pipeDelimited", "deepObject")
_STYLES = {
    "path": ("simple", "label", "matrix"),
    "header": ("simple",),
    "cookie": ("form",),
    **dict.fromkeys(("query", "whole_query"), _QUERY_STYLES),
    **dict.fromkeys(("body", "whole_body", "extra"), _QUERY_STYLES),
}
"""The styles of each place. The first is the default."""
_BODY = ("body", "extra", "whole_body")
_STYLE_KEYS = ("style", "explode", "allow_reserved")


class _Placed(NamedTuple):
    """A variable, its place and name in the request, and its entry of `x-params`."""

    name: str
    type: ValueType
    place: str
    wire: str
    how: Map
    at: Place
    required: bool | None = None
    """Whether one media type requires it. None unless each has its own schema."""


class Placer:
    """Adds a capability's parameters to a mapping that has its route and long keys."""

    def __init__(
        self, context: Context, draft: CapabilityDraft, node: Map, mapping: HttpMapping
    ) -> None:
        self._context = context
        self._types = context.named_types
        self._draft = draft
        self._arguments = draft.inputs.arguments
        self._node = node
        self._mapping = mapping
        self._at = node.value_at("x-route")
        self._path = [each for each in mapping["path"] if not isinstance(each, str)]
        self._written = _entries(node.map("x-params"))
        self._unwritten = Map(self._at)
        self._defaults: dict[str, tuple[str, str]] = {}
        """The place and wire name of each argument that is added here."""
        self._optional = node.get("x-optional-body", False)
        self._schemas = BodySchemas(context, draft)
        self._body_fields: dict[str, Expression] | None = {}
        """The members that the long keys put in the body. None if it can take no more."""

    def place(self) -> None:
        draft, node = self._draft, self._node
        self._bind_path()
        uses = find_uses(self._mapping, {}, self._context.variable_places)
        self._settle_key(uses)
        if (body := self._mapping["body"]) is not None:
            # `input` already holds the arguments that are not sent elsewhere.
            has_input = any(use.name == "input" for use in uses)
            self._body_fields = None if has_input else _body_fields(body)
        if self._schemas.all:
            self._add_body_arguments()
        elif draft.inputs.open and self._body_fields is not None:
            self._add("extra", {"type": "map", "values": ANY}, "extra")
        placed = self._place_all(sent_variables(self._mapping))
        if draft.doubtful:
            return
        self._style_path()
        for each in placed if draft.kind not in READS else ():
            if each.place == "header" and _IDEMPOTENCY_KEY(each.wire):
                mapping = self._mapping
                mapping["idempotency_header"] = (
                    mapping["idempotency_header"] or each.wire
                )
        for key, place in (
            ("query", "query"),
            ("headers", "header"),
            ("cookies", "cookie"),
        ):
            places = (place, f"whole_{place}")
            self._fill(key, [each for each in placed if each.place in places])
        if members := [each for each in placed if each.place in _BODY]:
            self._fill_body(members)
        else:
            for key in ("x-media", "x-optional-body"):
                self._context.ignore(node, key, "when no parameter goes in the body")
        self._offer_accept()

    def _error(
        self, code: str, at: Place, message: str, advice: str | None = None
    ) -> None:
        self._context.report.add(code, at, message, advice)
        self._draft.doubtful = True  # Else each parameter left over would be reported.

    def _bind_path(self) -> None:
        """Give each variable of the route the parameter or key part that fills it."""
        draft, report = self._draft, self._context.report
        owner = key_owner(self._context, draft)
        names = [variable["name"] for variable in self._path]
        for name, how in self._written.items():
            if how.get("in", "path" if name in names else None) != "path":
                if name in names:
                    message = f"`{name}` is in the route, so it goes in the path"
                    self._error("conflicting-keys", how.value_at("in"), message)
                continue
            wire = how.get("name", name)
            if wire not in names:
                at = how.value_at("name") if "name" in how else how.at
                report.unknown("bad-route", at, "variable of the route", wire, names)
                draft.doubtful = True
            elif owner and name in owner["key"] and wire in self._arguments:
                draft.key_names.setdefault(name, []).append(wire)
            else:
                for variable, written in zip(self._path, names, strict=True):
                    if written == wire != name:
                        variable["name"], variable["wire"] = name, wire
        for variable in self._path:
            if (argument := self._arguments.get(variable["name"])) is not None:
                argument["required"] = True
                plain = not self._is_structured(argument["type"])
                compound = argument["type"].get("parts")
                is_filter = draft.kind in LISTS and argument["role"] == "filter"
                if is_filter and plain and not compound:
                    argument["role"] = "scope"

    def _settle_key(self, uses: list[Use]) -> None:
        """Choose the key before other parameters are placed, since those never are it."""
        draft = self._draft
        uses = [*uses, *draft.uses]
        uses += (
            Use(name, how.at)
            for name, how in self._written.items()
            if name not in self._arguments and not self._schemas.all
        )
        owner = key_owner(self._context, draft)
        draft.key = key = owner and choose_key(draft, owner, uses)
        draft.has_route = True
        read = {use.name for use in uses}
        for part in key["parts"] if key else ():
            # Unless the route says so, `id` is no other name for the key.
            names = [n for n in part["variables"] if n == part["name"] or n in read]
            part["variables"] = names
            for name in names:
                if name in draft.inputs.with_schema:
                    part["accepts"] = self._arguments[name]["type"]

    @cached_property
    def _reserved(self) -> set[str]:
        """The names of variables that need not be arguments. The key must be settled."""
        in_path = (variable["name"] for variable in self._path)
        return key_variables(self._draft.key).union(self._draft.supplied, in_path)

    def _add(
        self,
        name: str,
        type: ValueType,
        place: str,
        wire: str = "",
        required: bool = False,
    ) -> Argument:
        """Add an argument under a name that nothing else has."""
        while name in self._arguments or name in self._reserved:
            name = f"{place.removeprefix('whole_')}_{name}"
        argument = new_argument(
            name, with_null(type, False), required=required, origin="declared"
        )
        self._arguments[name] = argument
        self._draft.inputs.places[name] = self._at
        self._defaults[name] = place, wire
        return argument

    def _add_body_arguments(self) -> None:
        if not self._schemas.objects:
            type = any_of(self._schemas.all)
            whole = self._add("body", type, "whole_body", required=not self._optional)
            whole["nullable"] = allows_null(type)
            return
        spelt_out = {
            how.get("name", name)
            for name, how in self._written.items()
            if name in self._arguments and how.get("in") == "body"
        }
        for name, member in self._schemas.members.items():
            required = member["required"]
            if name in spelt_out:
                continue
            argument = self._add(name or "_", member["type"], "body", name, required)
            argument["nullable"] = member["nullable"]
            argument["description"] = member["description"]
            if "default" in member:
                argument["hints"]["default"] = member["default"]
            if member.get("deprecated"):
                argument["deprecated"] = True
        if further := self._schemas.further():
            self._add("extra", further, "extra")["description"] = "Further members."

    def _place_all(self, read: set[str]) -> list[_Placed]:
        """Every variable that is still to be sent. `read` are those that already are."""
        draft, key = self._draft, self._draft.key
        types = {name: argument["type"] for name, argument in self._arguments.items()}
        for part in key["parts"] if key else ():
            types |= dict.fromkeys(part["variables"], part["type"])
        known = [*types, *(variable["name"] for variable in self._path)]
        for name, how in self._written.items():
            if name not in known and not draft.doubtful:
                what = f"parameter of `{draft.name}`"
                self._context.report.unknown(
                    "unknown-parameter", how.at, what, name, known
                )
        sent = key_parameters(draft, key) | read
        in_path = {variable["name"] for variable in self._path}
        placed = []
        for name, type in types.items():
            how = self._written.get(name, self._unwritten)
            argument = self._arguments.get(name)
            if name not in self._written and (
                argument is None
                or name in sent
                or not argument["bound"]
                or not read.isdisjoint(spread_parts(argument))
            ):
                continue
            place, wire = self._defaults.get(name) or (self._default_place(name), name)
            place = "path" if name in in_path else how.get("in", place)
            if place not in ("path", "none"):
                at = how.at if how else draft.inputs.places.get(name, self._at)
                placed.append(
                    _Placed(name, type, place, how.get("name", wire), how, at)
                )
        return placed

    def _default_place(self, name: str) -> str:
        if self._draft.kind in READS or self._mapping["method"] in ("GET", "HEAD"):
            return "query"
        if self._body_fields is None:
            return "none"
        argument = self._arguments.get(name)
        return "whole_body" if argument and argument["origin"] == "whole" else "body"

    def _is_structured(self, type: ValueType) -> bool:
        kinds = json_kinds(type, self._types)
        return not (kinds.isdisjoint(("array", "object")) or self._is_file(type))

    def _is_file(self, type: ValueType) -> bool:
        return resolve(type, self._types)["type"] == "blob"

    def _style(self, type: ValueType, place: str, how: Map) -> Style | None:
        """None for a scalar that is written in the plain way."""
        if "content" in how and is_json(how["content"]):
            for key in _STYLE_KEYS:
                self._context.forbid(how, key, "with a JSON `content`")
            return {"name": "json", "explode": False, "allow_reserved": False}
        is_untyped = place == "body" and resolve(type, self._types)["type"] == "json"
        if is_untyped and not any(k in how for k in _STYLE_KEYS):
            return {"name": "json", "explode": True, "allow_reserved": False}
        name = how.get("style", _STYLES[place][0])
        if name not in _STYLES[place]:
            message = f"the style `{name}` cannot be used in the {place}"
            advice = f"use {listed(_STYLES[place])}"
            self._error("bad-value", how.value_at("style"), message, advice)
        reserved = how.get("allow_reserved", False)
        if not (self._is_structured(type) or reserved or name in ("label", "matrix")):
            return None
        explode = how.get("explode", name in ("form", "deepObject"))
        return {"name": name, "explode": explode, "allow_reserved": reserved}

    def _style_path(self) -> None:
        for variable in self._path:
            name = variable["name"]
            how = self._written.get(name, self._unwritten)
            argument = self._arguments.get(name)
            type = argument["type"] if argument else {"type": "scalar"}
            if style := self._style(type, "path", how):
                variable["style"] = style

    def _variable(self, each: _Placed, styled: bool) -> Var:
        variable: Var = {"type": "var", "name": each.name}
        if styled and (style := self._style(each.type, each.place, each.how)):
            variable["style"] = style
        if each.required is not None:
            variable["kinds"] = value_kinds(each.type, self._types)
            variable["required"] = each.required
        return self._context.note_place(variable, each.at)

    def _object(
        self, placed: list[_Placed], fields: dict[str, Expression], styled: bool
    ) -> Object:
        """`fields` and these variables, of which one may hold further members."""
        result: Object = {"type": "object", "fields": fields}
        for each in placed:
            if each.place in ("extra", "whole_body", "whole_query"):
                if "rest" in result:
                    message = (
                        f"`{result['rest']['name']}` already has the further members"
                    )
                    self._error("conflicting-keys", each.at, message)
                elif "object" not in json_kinds(each.type, self._types):
                    message = (
                        f"`{each.name}` must be an object, as its members are sent"
                    )
                    self._error("unfit-type", each.at, message)
                result["rest"] = self._variable(each, styled)
                continue
            fold = str.lower if each.place == "header" else str
            if each.wire in fields or (
                each.place == "header" and fold(each.wire) in map(fold, fields)
            ):
                message = f"`{each.wire}` is already sent in the {each.place}"
                self._error("duplicate-name", each.at, message)
            elif each.place in ("header", "cookie") and not re.fullmatch(
                TOKEN, each.wire
            ):
                message = f"`{each.wire}` cannot be the name of a {each.place}"
                self._error("bad-value", each.at, message)
            fields[each.wire] = self._variable(each, styled)
        return result

    def _fill(self, key: str, placed: list[_Placed]) -> None:
        """Add variables to the mapping's `query`, `headers` or `cookies`."""
        if not placed:
            return
        mapping = cast("dict[str, Any]", self._mapping)
        written = mapping.get(key) or {"type": "object", "fields": {}}
        if written["type"] == "object":
            fields = written["fields"]
        elif written["type"] == "const":
            constants = written["value"] if isinstance(written["value"], dict) else {}
            fields = {n: {"type": "const", "value": v} for n, v in constants.items()}
        else:
            message = (
                f"`{placed[0].name}` goes in `{key}`, which must then be an object"
            )
            self._error("conflicting-keys", placed[0].at, message)
            return
        mapping[key] = self._object(placed, fields, styled=True)

    def _fill_body(self, placed: list[_Placed]) -> None:
        node = self._node
        whole = next((each for each in placed if each.place == "whole_body"), None)
        if self._body_fields is None or (whole and self._body_fields):
            message = (
                f"`{placed[0].name}` cannot go in a body that the mapping spells out"
            )
            self._error("conflicting-keys", placed[0].at, message)
            return
        if whole is not None and len(placed) > 1:
            other = next(each for each in placed if each is not whole)
            message = (
                f"`{other.name}` cannot go in the body, which is all `{whole.name}`"
            )
            self._error("conflicting-keys", other.at, message, "place it in `x-params`")
            return
        is_form = node.get("body_format") == "form_urlencoded"
        written = node.get("x-media", _FORM if is_form else _JSON)
        if self._schemas.by_media:
            self._context.forbid(node, "x-media", "with `x-bodies`")
        media_types = list(
            self._schemas.by_media
            or dict.fromkeys(written if isinstance(written, Seq) else [written])
        )
        bodies = [self._body(self._sent_as(placed, each), each) for each in media_types]
        if whole is not None and whole.name in self._arguments:
            self._optional |= not self._arguments[whole.name]["required"]
        self._add_rules([each for each in placed if each.name in self._arguments])
        if self._optional:
            for body in bodies:
                body["optional"] = True
        self._mapping["body"] = bodies[0]
        if len(bodies) > 1:
            self._mapping["other_bodies"] = bodies[1:]
            about = "The media type in which the body is sent."
            self._offer("content_type", "Content-Type", media_types, about)

    def _sent_as(self, placed: list[_Placed], media_type: str) -> list[_Placed]:
        """Those that a media type's own schema has, as it has them."""
        if not self._schemas.by_media:
            return placed
        return [
            each._replace(type=own[0], required=own[1])
            for each in placed
            if (own := self._schemas.own(media_type, each.place, each.wire))
        ]

    def _body(
        self, placed: list[_Placed], media_type: str
    ) -> ValueBody | MultipartBody:
        body: ValueBody | MultipartBody
        whole = next((each for each in placed if each.place == "whole_body"), None)
        kind, fields = essence(media_type), dict(self._body_fields or {})
        opaque = whole is not None and (
            self._is_file(whole.type)
            or "object" not in json_kinds(whole.type, self._types)
        )
        if kind == _FORM and not opaque:
            body = {
                "format": "form",
                "value": self._object(placed, fields, styled=True),
            }
        elif kind.startswith("multipart/") and not opaque:
            body = self._multipart(placed, fields)
        elif whole is None:
            body = {
                "format": "json",
                "value": self._object(placed, fields, styled=False),
            }
        else:
            as_json = (is_json(kind) or kind == "*/*") and not self._is_file(whole.type)
            value = self._variable(whole, styled=False)
            body = {"format": "json" if as_json else "raw", "value": value}
        usual = {"json": _JSON, "form": _FORM, "multipart": "multipart/form-data"}
        if "*" not in kind and media_type != usual.get(body["format"]):
            body["media_type"] = media_type
        return body

    def _multipart(
        self, placed: list[_Placed], fields: dict[str, Expression]
    ) -> MultipartBody:
        members = self._object(placed, fields, styled=False)
        written = {each.wire: each.how for each in placed if each.place == "body"}
        body: MultipartBody = {"format": "multipart", "parts": []}
        for name, content in members["fields"].items():
            how = written.get(name, Map(self._at))
            content_type = how.get("content", "*/*")
            body["parts"].append(
                {
                    "name": name,
                    "content": content,
                    "file_name": None,
                    "content_type": None if "*" in content_type else content_type,
                    "each": how.get("explode", True),
                }
            )
        if "rest" in members:
            body["rest"] = members["rest"]
            how = self._written.get(body["rest"]["name"], Map(self._at))
            if "parts" in how:
                body["part_types"] = dict(how["parts"])
        return body

    def _add_rules(self, placed: list[_Placed]) -> None:
        """An optional body's required members are required once any member is given."""
        names = {each.wire: each.name for each in placed if each.place == "body"}
        everything = [] if self._body_fields else [each.name for each in placed]
        self._draft.rules += (
            rule
            for rule in self._schemas.rules(names, everything)
            if not self._optional or rule["kind"] in ("implies", "mutually_exclusive")
        )
        members = [self._arguments[each.name] for each in placed if self._optional]
        required = [member["name"] for member in members if member["required"]]
        for member in members:
            member["required"] = False
            if others := [name for name in required if name != member["name"]]:
                rule = presence_rule("implies", [member["name"], *others])
                self._draft.rules.append(rule)

    def _offer_accept(self) -> None:
        replies = self._context.replies.get(self._draft.name, [])
        offered = [
            (reply["status"], reply["media_type"])
            for reply in replies
            if reply["media_type"] and "switch" not in reply
        ]
        if len(offered) > len(dict(offered)):
            about = "The media type to ask for."
            self._offer("accept", "Accept", [media for _, media in offered], about)

    def _offer(
        self, name: str, header: str, media_types: list[str], about: str
    ) -> None:
        """Add an argument that chooses a media type, unless the header is already sent."""
        choices = [each for each in dict.fromkeys(media_types) if "*" not in each]
        headers = self._mapping["headers"]
        if headers is None:
            sent: Any = ()
        elif headers["type"] == "object":
            sent = headers["fields"]
        elif headers["type"] == "const":
            sent = headers["value"] if isinstance(headers["value"], dict) else ()
        else:
            return
        if not choices or header.lower() in map(str.lower, sent):
            return
        argument = self._add(name, {"type": "select", "choices": choices}, "header")
        argument["role"], argument["description"] = "response_control", about
        how = Map(self._at)
        chosen = _Placed(
            argument["name"], argument["type"], "header", header, how, how.at
        )
        self._fill("headers", [chosen])


def _entries(params: Map) -> dict[str, Map]:
    """`x-params`, with each bare place written out as `{in: place}`."""
    entries = {}
    for name, how in params.items():
        entries[name] = how if isinstance(how, Map) else Map(params.key_at(name))
        if not isinstance(how, Map):
            entries[name]["in"], entries[name].places["in"] = how, params.places[name]
    return entries


def _body_fields(body: ValueBody | MultipartBody) -> dict[str, Expression] | None:
    if body["format"] == "multipart" or body["format"] == "raw":
        return None
    return body["value"]["fields"] if body["value"]["type"] == "object" else None

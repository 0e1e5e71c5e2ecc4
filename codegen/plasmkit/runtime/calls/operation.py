"""A catalog and its capabilities, with all that can be worked out ahead of a call."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeAlias

from ...errors import ApiError, CatalogError, FieldError
from ...ir.operations import GETS, READS, error_type
from ..decode.decoder import Decoder
from ..decode.readers import DecodeContext
from ..decode.records import Record, RecordDecoder
from ..http.effects import Flow
from ..http.messages import Endpoint, Headers, header
from ..request.binding import Binder
from ..request.expressions import Variables
from ..request.template import RequestTemplate

if TYPE_CHECKING:
    from ...ir.capabilities import DeclaredReply
    from ...ir.catalog import Catalog
    from ...ir.mappings import HttpMapping
    from ..pagination.pager import Pager


class Operation:
    def __init__(self, api: Api, name: str) -> None:
        self.api = api
        self.name = name
        self.capability = capability = api.catalog["capabilities"][name]
        if capability["unusable"] is not None:
            raise CatalogError(f"{name} cannot be called: {capability['unusable']}")
        self.reads = capability["kind"] in READS
        self.replies = capability.get("replies", [])
        self.binder = Binder(api.catalog, capability)
        mapping = capability["mapping"]
        self.http: HttpMapping | None = None
        if mapping["transport"] == "http":
            self.http = mapping

        key, result = capability["key"], capability["result"]
        simple = key["parts"][0]["variables"] if key and len(key["parts"]) == 1 else []
        self._key_names = simple if capability["kind"] in GETS else []
        own_row = key and result and result["entity"] == key["entity"]
        self._requested = simple[0] if simple and own_row else None

    @cached_property
    def decoder(self) -> RecordDecoder:
        result = self.capability["result"] or self.capability
        return self.api.record_decoder(result["entity"])

    def decoder_of(self, variables: Variables) -> RecordDecoder:
        """`decoder`, unless the call switches to a stream, whose items are other rows."""
        if (reply := self.switched(variables)) and "result" in reply:
            return self.api.record_decoder(reply["result"]["entity"])
        return self.decoder

    def switched(self, variables: Variables) -> DeclaredReply | None:
        """The stream that a call's arguments switch on, if any."""
        for reply in self.replies:
            if name := reply.get("switch"):
                members = variables.get("input")
                members = members if isinstance(members, dict) else {}
                if variables.get(name, members.get(name)) is True:
                    return reply
        return None

    @cached_property
    def replies_by_status(self) -> dict[str, list[DeclaredReply]]:
        """The replies that a call may get without switching to a stream."""
        plain = [reply for reply in self.replies if "switch" not in reply]
        grouped: dict[str, list[DeclaredReply]] = {}
        for reply in plain or self.replies:
            grouped.setdefault(reply["status"], []).append(reply)
        return grouped

    @cached_property
    def accept(self) -> Headers:
        """Asks for the first media type of each status. Others are welcome too, since many
        documents say only `application/octet-stream` of a file."""
        firsts = (
            replies[0]["media_type"] for replies in self.replies_by_status.values()
        )
        wanted = [each for each in dict.fromkeys(firsts) if each]
        return header("Accept", ", ".join([*wanted, "*/*;q=0.5"])) if wanted else {}

    @cached_property
    def pager(self) -> Pager:
        from ..pagination.styles import style_of  # A get need not load them.

        assert self.http is not None and (paging := self.http["paging"]) is not None
        return style_of(paging)(self.template, paging, self.http["response"]["path"])

    @cached_property
    def endpoint(self) -> Endpoint:
        assert self.http is not None
        typed = self._error_model if "error_replies" in self.capability else None
        return Endpoint(self.http.get("security"), self.http.get("server"), typed)

    def _error_model(self, error: ApiError) -> Any:
        """From the masked body, so that the model holds no secret either."""
        type = error_type(self.capability, error.status)
        if type is not None and error.body is not None:
            with suppress(ValueError, FieldError):
                context = DecodeContext(strict=True)
                return self.api.decoder.decode(type, error.body, context)
        return None

    @cached_property
    def template(self) -> RequestTemplate:
        assert self.http is not None
        capability = self.capability
        fields = self.api.catalog["entities"][capability["entity"]]["fields"]
        return RequestTemplate(
            self.name,
            self.http,
            self.endpoint,
            self.http["body"],
            other_bodies=self.http.get("other_bodies", ()),
            repeatable=self.reads or capability["idempotent"],
            idempotency_header=None if self.reads else self.http["idempotency_header"],
            key_names=self._key_names,
            needed={
                f"{step['prefix']}_{field}"
                for step in capability["preflight"]
                if step["kind"] == "target"
                for field in fields
            },
        )

    @cached_property
    def auxiliary(self) -> RequestTemplate | None:
        """The second request of a get that has one."""
        target = self.http and self.http["response"]["auxiliary"]
        if not target or self.capability["kind"] not in GETS:
            return None
        return RequestTemplate(
            self.name, target, self.endpoint, key_names=self._key_names
        )

    def record(self, raw: Any, variables: Mapping[str, Any]) -> Record:
        """Decode a row of this capability's reply. `variables` come from `remembered`."""
        requested = self.requested(variables)
        return self.decoder.decode(raw, self.name, variables, requested=requested)

    def requested(self, variables: Mapping[str, Any]) -> Any:
        """The simple key of the one row that the call is about, or else None."""
        result = self.capability["result"]
        if self._requested and result and not result["many"]:
            return variables.get(self._requested)
        return None

    def remembered(
        self, variables: Variables, redirected: bool = False, vouched: bool = False
    ) -> Mapping[str, Any]:
        """The variables that a row keeps, to complete its key and for reads on its behalf.

        Parts of its key are among them only if the row is sure to be where the call says,
        or the caller has `vouched` for that, and never after a redirect. Of a write's, it
        keeps those that say where the row is. The rest may be secrets, such as a new
        password, and rows get pickled.
        """
        if not self.reads:
            variables = {n: variables[n] for n in self._locating if n in variables}
        if not (lent := self._lent) or (
            not redirected and (vouched or self._owns_rows)
        ):
            return variables
        return {
            name: value
            for name, value in variables.items()
            if name not in lent and lent.isdisjoint(getattr(value, "parts", ()))
        }

    @cached_property
    def _lent(self) -> set[str]:
        """The variables from which a row could take what its key lacks."""
        entity = self.decoder.entity
        if len(entity["key"]) > 1:
            return set(entity["key"])
        if self._requested and not entity["id_from_request"]:
            optional = "optional" in entity["fields"][entity["id_field"]]
            return {self._requested} if optional else set()
        return set()

    @cached_property
    def _owns_rows(self) -> bool:
        from ..decode.ownership import owns_its_rows

        return owns_its_rows(self.api.catalog, self.capability, self.decoder.entity)

    @cached_property
    def _locating(self) -> list[str]:
        capability, entity = self.capability, self.decoder.entity
        names = [*entity["key"], *filter(None, [self._requested])]
        for argument in capability["arguments"]:
            if argument["role"] == "scope":
                type = argument["type"]
                names += [
                    argument["name"],
                    *(type["parts"] if type["type"] == "ref" else []),
                ]
        path = self.http["path"] if self.http else []
        return names + [part["name"] for part in path if not isinstance(part, str)]


class Api:
    """Shared by every client of a catalog. It knows no models; a package's subclass does."""

    def __init__(self, catalog: Catalog) -> None:
        self.catalog = catalog
        self._operations: dict[str, Operation] = {}
        self._decoders: dict[str, RecordDecoder] = {}
        self.converters: dict[str, Any] = {}
        """By entity, the `program.converters.Converters` that runs have made."""
        self.field_readers: dict[str, Any] = {}
        """By capability, what `program.field_reader` has made."""

    @cached_property
    def json_decoder(self) -> Decoder:
        """Gives converted JSON, as programs see it."""
        return Decoder(self.catalog)

    @cached_property
    def decoder(self) -> Decoder:
        """Gives models, if there are any."""
        return self.json_decoder

    def operation(self, capability: str) -> Operation:
        if capability not in self._operations:
            self._operations[capability] = Operation(self, capability)
        return self._operations[capability]

    def record_decoder(self, entity: str) -> RecordDecoder:
        if entity not in self._decoders:
            self._decoders[entity] = RecordDecoder(self.catalog, entity)
        return self._decoders[entity]

    def key_of(self, value: object, entity: str) -> dict[str, Any] | None:
        return None


ReadAll: TypeAlias = Callable[[Operation, Variables], Flow[list[Record]]]
"""Gives all the rows of a read that is made on behalf of another call."""

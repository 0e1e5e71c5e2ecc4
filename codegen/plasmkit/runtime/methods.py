"""What the methods of a generated package run: from arguments to typed results."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

from ..errors import ArgumentError, DecodeError, FieldError, PlasmError
from ..ir import graph
from ..ir.operations import LISTS
from ..values.documents import ValueMismatch, loads
from ..values.text import describe
from .arguments import OMIT
from .calls import reads
from .calls.operation import Operation
from .calls.replies import KINDS, Answer, asked_reply, response_of, stream_of, value_at
from .decode.model import Model
from .decode.readers import DecodeContext
from .decode.records import Record
from .http.effects import Flow, Producer
from .http.errors import after_write, mask
from .http.messages import Reply, no_reply
from .http.options import Options
from .http.retry import HttpSession
from .package import Method, Package, argument_check
from .pagination.pages import RECORDS, Builder
from .request.expressions import Variables
from .row_builder import RowBuilder
from .rows import AsyncRows, Listing, Rows

if TYPE_CHECKING:
    from ..ir.capabilities import DeclaredReply
    from ..ir.types import ValueType


Holes = Mapping[str, Any]


class Caller:
    """Calls the methods of one entity on one client."""

    def __init__(self, session: HttpSession, package: Package, entity: str) -> None:
        self._session = session
        self._package = package
        self._entity = entity
        self._method = partial(package.method, entity, session.options.check_arguments)
        self._reads: dict[str, tuple[Method, RowBuilder, Builder[Any]]] = {}
        self._models = _Models(package, session.options)

    def get(self, program: str, row: object, holes: Holes) -> Flow[Any]:
        method, _, builder = self._reads.get(program) or self._read(program)
        return reads.get(
            self._session, method.operation, method.bind(row, holes), builder
        )

    def listing(self, program: str, row: object, holes: Holes) -> Listing[Any]:
        method, shape, builder = self._reads.get(program) or self._read(program)
        session, operation = self._session, method.operation
        source = partial(
            reads.pages, session, operation, method.bind(row, holes), builder
        )
        return Listing(operation.name, source, session, self._package, shape, builder)

    def _read(self, program: str) -> tuple[Method, RowBuilder, Builder[Any]]:
        method = self._method(program)
        shape = self._package.shape(method.operation.decoder.entity["name"])
        found = self._reads[program] = method, shape, self._builder(shape)
        return found

    def rows(self, program: str, row: object, holes: Holes) -> Any:
        """What a list returns: `Rows`, unless its arguments ask for another reply."""
        method, session = self._method(program), self._session
        operation, variables = method.operation, method.bind(row, holes)
        declared = asked_reply(session, operation, variables) or next(
            (each for each in operation.replies if each["kind"] == "rows"), None
        )
        if declared is None or declared["kind"] == "rows":
            rows = AsyncRows if session.driver.is_async else Rows
            return rows(session.driver, self._listing(operation, variables, declared))
        if session.driver.is_async and KINDS[declared["kind"]].is_stream:
            call = session, operation, variables
            return stream_of(call, partial(reads.fetch, *call), self._models)
        return session.driver.run(self._declared(operation, variables))

    def call(self, program: str, row: object, holes: Holes) -> Flow[Any]:
        """What any other method returns."""
        method = self._method(program)
        if (operation := method.operation).replies:
            return self._declared(operation, method.bind(row, holes))
        return (self.get if operation.reads else self.write)(program, row, holes)

    def _listing(
        self, operation: Operation, variables: Variables, declared: DeclaredReply | None
    ) -> Listing[Any]:
        session, package, name = self._session, self._package, operation.name
        type = declared["type"] if declared else None
        shape = package.shape(operation.decoder.entity["name"], type)
        builder = reader = self._builder(shape)
        if type and not package.is_model(type):  # Such rows cannot keep their records.
            builder, reader = _ValueRows(self._models, name, type), RECORDS
        envelope = None
        if declared and (whole := declared["envelope"]):
            envelope = partial(self._models.envelope, name, whole)
        source = partial(reads.pages, session, operation, variables, reader)
        return Listing(name, source, session, package, shape, builder, envelope)

    def _declared(self, operation: Operation, variables: Variables) -> Flow[Any]:
        session = self._session
        if operation.reads:
            answer = yield from reads.fetch(session, operation, variables, True)
            return answer.kind.result(answer, self._models)
        from .calls import writes

        session = session.within(operation, variables)
        if (
            found := (yield from writes.preflight(session, operation, variables))
        ) is None:
            request = operation.template.request(session.options, variables)
            answer = yield from writes.send(
                session, operation, variables, request, True
            )
            with writes.blaming(operation, request, answer.reply):
                return answer.kind.result(answer, self._models)
        if (result := operation.capability["result"]) is None:
            return no_reply()
        shape = self._package.shape(result["entity"])
        rows = [self._builder(shape).build(record) for record in found]
        return rows if result["many"] else next(iter(rows), None)

    def write(self, program: str, row: object, holes: Holes) -> Flow[Any]:
        """Gives the row, the list of rows or the `Reply`, as the capability declares."""
        from .calls.writes import write

        method = self._method(program)
        operation, variables = method.operation, method.bind(row, holes)
        sent: list[bool] = []  # Stays empty if a preflight makes the write needless.
        prepared = partial(sent.append, True)
        if (result := operation.capability["result"]) is None:
            reply, _ = yield from write(self._session, operation, variables, prepared)
            return reply
        shape = self._package.shape(result["entity"])
        direct = partial(shape.direct_if_sound, operation)
        reply, records = yield from write(
            self._session, operation, variables, prepared, direct
        )
        if records and isinstance(records[0], Model):
            return records if result["many"] else records[0]
        options = self._session.options
        context = DecodeContext(
            reply, options.secrets, options.strict, written=bool(sent)
        )
        try:
            rows = [
                (
                    shape.build(r, context)
                    if r.capability
                    else shape.rowless(r.raw, context)
                )
                for r in records
            ]
        except FieldError as error:
            if sent:
                ids = ", ".join(repr(r.id) for r in records if r.id is not None)
                after_write(
                    error, f"the write succeeded{f' (id {ids})' if ids else ''}"
                )
            raise
        if result["many"]:
            return rows
        return rows[0] if rows else shape.no_row(operation, reply, context)

    def related(
        self, relation: str, row: object, fetch: bool, arguments: Holes | None
    ) -> Listing[Any]:
        from .calls.relations import Hop

        package, session, label = self._package, self._session, self._entity
        label += f".{relation}"
        parent = package.shape(self._entity)
        if not (isinstance(row, Model) and parent.owns(row)):
            raise ArgumentError(
                f"{label}: expected a {parent.name} row, not {describe(row)}"
            )
        declared = parent.entity["relations"][relation]
        given = self._checked(label, declared["link"], arguments or {})
        shape = package.shape(declared["target"])
        builder = self._builder(shape)
        hop = Hop(session, package, self._entity, relation, given, fetch, builder)
        record = parent.record(row, hop.fields_read())

        def source(*position: Any) -> Producer[Any]:
            try:
                yield from hop.follow(record, *position)
            except PlasmError as error:
                # With embedded rows there is no request to show the driver the secrets.
                mask(error, session.options.secrets)
                raise

        return Listing(label, source, session, package, shape, builder)

    def _checked(self, label: str, link: Any, arguments: Holes) -> dict[str, Any]:
        """A relation's keywords, checked against the reads that may receive them."""
        given = {name: value for name, value in arguments.items() if value is not OMIT}
        checked: dict[str, Any] = {}
        while given and link:
            if read := link.get("capability") or link.get("get"):
                for argument in self._package.operation(read).capability["arguments"]:
                    if (name := argument["name"]) in given:
                        check = argument_check(self._package, argument)
                        try:
                            checked[name] = check(given.pop(name))
                        except ValueError as error:
                            raise ArgumentError(f"{label}: `{name}`: {error}") from None
            link = link.get("fallback")
        return checked

    def _builder(self, shape: RowBuilder) -> Builder[Any]:
        return _ClientRows(shape, self._session.options)


class _ClientRows(Builder[Any]):
    """Builds rows as one client wants them: with its secrets masked in their errors, and
    raising those at once if it is strict."""

    def __init__(self, shape: RowBuilder, options: Options) -> None:
        self._shape = shape
        self._options = options

    def column(self, rows: list[Any], field: str) -> list[Any]:
        return self._shape.column(rows, field)

    def build(self, record: Record, reply: Reply | None = None) -> Any:
        options = self._options
        return self._shape.build(
            record, DecodeContext(reply, options.secrets, options.strict)
        )

    def build_all(self, records: list[Record], reply: Reply | None = None) -> list[Any]:
        context = DecodeContext(reply, self._options.secrets, self._options.strict)
        return self._shape.build_all(records, context)

    def direct(
        self, operation: Operation, reply: Reply, variables: Mapping[str, Any]
    ) -> tuple[list[Any], Any] | None:
        context = DecodeContext(reply, self._options.secrets, self._options.strict)
        return self._shape.direct(operation, variables, context)


class _Models:
    """Decodes declared replies as one client wants them."""

    def __init__(self, package: Package, options: Options) -> None:
        self._package = package
        self._options = options

    def value(self, answer: Answer) -> Any:
        operation, reply, package = answer.operation, answer.reply, self._package
        type, result = (
            answer.declared["type"] or graph.ANY,
            operation.capability["result"],
        )
        context = self.context(reply, answer.request.is_write)
        resolved = graph.resolve(type, package.catalog["types"])
        row_type = resolved["items"] if resolved["type"] == "array" else type
        shape = None
        if result and package.is_model(row_type):
            shape = package.shape(result["entity"], row_type)
        is_row = shape is not None and "derived" not in shape.entity
        if (
            found := self._direct(answer, shape if is_row else None, context)
        ) is not None:
            return found
        value = value_at(answer)
        if value is None and not graph.allows_null(type):
            if row_type is not type and not reply.content.strip():
                return []
            if shape and row_type is type and operation.reads:
                raise reads.no_such_row(answer.session, operation, reply)
            if shape and row_type is type:
                return shape.no_row(operation, reply, context)
        # An entity's row goes by way of its record, which may complete its key.
        raws = [value] if row_type is type else value
        if is_row and isinstance(raws, list) and all(isinstance(r, dict) for r in raws):
            assert shape is not None
            rows = shape.build_all(answer.records(raws), context)
            return rows[0] if row_type is type else rows
        return self.decode(operation.name, type, value, context)

    def _direct(
        self, answer: Answer, shape: RowBuilder | None, context: DecodeContext
    ) -> Any:
        """The value straight from the reply's bytes, or None if that is not to be had."""
        operation, declared, mapping = (
            answer.operation,
            answer.declared,
            answer.operation.http,
        )
        assert mapping is not None
        if shape is not None:
            is_usual = response_of(operation, declared) is mapping["response"]
            if not is_usual or operation.capability["kind"] in LISTS:
                return None
            result = operation.capability["result"]
            if is_list := declared["type"] is not shape.type:
                # A list's rows may also be bare, wrapped or under `results`; these may not.
                opening = b"{" if declared["path"] else b"["
                if (
                    operation.reads
                    or not (result and result["many"])
                    or mapping["response"]["inner_key"]
                    or not answer.reply.content.startswith(opening)
                ):
                    return None
            kept = operation.remembered(answer.variables, answer.request.redirected)
            direct = shape.direct(operation, kept, context)
            if direct and is_list:
                return direct[0]
            return direct[0][0] if direct and len(direct[0]) == 1 else None
        if declared["path"] or mapping["error"] or mapping["graphql"]:
            return None
        with suppress(ValueError):  # The other way says what is wrong.
            type = declared["type"] or graph.ANY
            return self._package.decoder.decode_json(
                type, answer.reply.content, context
            )
        return None

    def item(self, answer: Answer, data: bytes | str) -> Any:
        options, written = self._options, answer.request.is_write
        context = DecodeContext(answer.reply, options.secrets, options.strict, written)
        decoder, type = self._package.decoder, answer.declared["type"] or graph.ANY
        try:
            if isinstance(data, bytes):
                return decoder.decode_json(type, data, context)
            return decoder.decode(type, data, context)
        except ValueMismatch:
            return loads(data) if isinstance(data, bytes) else data

    def envelope(self, label: str, type: ValueType, reply: Reply) -> Any:
        if reply.body is None:
            return None
        try:
            return self.decode(label, type, reply.body, self.context(reply))
        except PlasmError as error:  # No driver is running to mask it.
            mask(error, self._options.secrets)
            raise

    def decode(
        self, label: str, type: ValueType, value: Any, context: DecodeContext
    ) -> Any:
        try:
            return self._package.decoder.decode(type, value, context)
        except ValueMismatch as error:
            problem = str(error)
        raise DecodeError(f"{label}: the reply does not fit its type: {problem}")

    def context(self, reply: Reply | None, written: bool = False) -> DecodeContext:
        return DecodeContext(
            reply, self._options.secrets, self._options.strict, written
        )


class _ValueRows(Builder[Any]):
    """Builds the rows of a list whose elements are not models."""

    column, direct = RECORDS.column, RECORDS.direct

    def __init__(self, models: _Models, label: str, type: ValueType) -> None:
        self._decode = partial(models.decode, label, type)
        self._context = models.context

    def build(self, record: Record, reply: Reply | None = None) -> Any:
        return self._decode(record.raw, self._context(reply))

"""The first pass: whether each operation reads, where its rows are and how it pages."""

from __future__ import annotations

from ..source.operations import Operation
from ..source.shapes import Shapes
from ..words import Vocabulary, words
from .envelopes import Found, Wanted, find_rows
from .model import Endpoint
from .paging import Signs, pagination
from .routes import ANY, READING, Route, collections_of, route_of, subject, telling


class Survey:
    def __init__(
        self, shapes: Shapes, vocabulary: Vocabulary, operations: list[Operation]
    ) -> None:
        self._shapes = shapes
        self._singular = vocabulary.singular
        routes = [route_of(each.path) for each in operations]
        self._collections = {c for route in routes for c in collections_of(route)}
        self._things = {self._singular(subject(r)) for r in routes if r[-1:] == (ANY,)}
        self.endpoints = list(map(self._endpoint, operations, routes))

    def _endpoint(self, operation: Operation, route: Route) -> Endpoint:
        shapes, reply = self._shapes, operation.reply
        reads = operation.method in ("GET", "HEAD", "OPTIONS")
        endpoint = Endpoint(operation, route, reads)
        if reply and reply.format != "json":
            is_file = "binary" in (reply.format, shapes.of(reply.schema).format)
            endpoint.whole = "binary" if is_file else "text"
            return endpoint
        signs, last = Signs(shapes, operation), (telling(route) or [()])[-1]
        # A `POST` counts as a read only on two signs, since reads are sent again freely.
        asks = operation.method == "POST" and route[-1:] != (ANY,) and {*last} & READING
        pages = signs.any or signs.in_reply
        may_read = reads or bool(asks and (pages or last == ("search",)))
        found = self._find(endpoint, may_read and (pages or signs.link))
        endpoint.found, endpoint.row = found, shapes.of(found.row)
        endpoint.reads = reads or (may_read and found.many)
        endpoint.documents_paging = endpoint.reads and signs.any
        if endpoint.reads and found.many:
            endpoint.pagination = pagination(shapes, operation, signs, found)
        return endpoint

    def _find(self, endpoint: Endpoint, paged: bool) -> Found:
        route, reply = endpoint.route, endpoint.operation.reply
        is_collection, noun = route in self._collections, self._singular(subject(route))
        is_item = route[-1:] == (ANY,) and not is_collection
        steps = [subject(route), *(() if is_item else telling(route)[-3:])]
        nouns = [
            "".join(n) for step in steps for n in (step, self._singular(step)) if n
        ]
        expected = paged or (endpoint.reads and is_collection and route[-1:] != (ANY,))
        schema = reply.schema if reply else {}
        # `/teams/{id}/goal` lists goals if it has `goals`, and `/goal/{id}` is a route.
        plurals = [
            name
            for name in self._shapes.of(schema).members
            if self._singular(words(name)) == noun != words(name)
        ]
        listed = endpoint.reads and not is_item and noun in self._things and plurals
        wanted = Wanted(tuple(nouns), expected or bool(listed), is_item and not paged)
        found = find_rows(self._shapes, schema, wanted)
        is_unknown = self._shapes.of(found.row).is_unknown
        if found.many or not (reply and endpoint.reads):
            return found
        if (is_unknown and expected) or (listed and [*found.path] == plurals):
            # The schema does not say so, but the other signs do.
            return found._replace(many=True, doubtful=True)
        return found

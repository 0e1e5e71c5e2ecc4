"""Walking the pages of a list: what to ask for, and when to stop."""

from __future__ import annotations

import json
import re
from typing import TYPE_CHECKING, Any

import httpx2

from ..._errors import ArgumentError, DecodeError
from ...values.documents import MISSING, dig, put, same
from ...values.scalars import to_integer
from ..net import redirects
from ..net.exchange import Channel
from ..net.outgoing import Outgoing
from ..net.reply import Reply
from ..request.template import Draft, RequestTemplate
from .results import Position
from .row_cursors import direction, next_value, row_cursors, ways

if TYPE_CHECKING:
    from ...ir.http import Paging, Steps

# The HTTP library's own parser loses a link that has `;` in its URL or `=` in a title.
_QUOTED = r'"(?:[^"\\]|\\.)*+"'
_LINK = rf'<([^<>]*+)>((?:[^,"]|{_QUOTED})*+)'
_LINK_PARAMETER = rf";\s*+([^\s;=]++)\s*+=\s*+({_QUOTED}|[^;]*+)"

_CURSORS = ("cursor", "row")

CIRCLE = "the server repeated a cursor or next-page link, so the list would never end"


def mark_paths(paging: Paging | None) -> dict[str, list[Steps]]:
    """The members of a reply that steer paging, each with the places to look for it."""
    if paging is None:
        return {}
    keys = [p["key"] for p in paging["params"].values() if p["kind"] == "cursor"]
    if paging["stop"]:
        keys.append(paging["stop"]["key"])
    if paging["location"] == "next_url":
        keys.append(paging["next_url_key"])
    return {key: [[*paging["prefix"], *way] for way in ways(key)] for key in keys}


def find_marks(paging: Paging | None, body: Any) -> dict[str, Any]:
    return {
        key: value
        for key, paths in mark_paths(paging).items()
        for path in reversed(paths)  # So that the first place wins.
        if (value := dig(body, path)) is not MISSING
    }


class PageFacts:
    """What paging needs of a page: its marks, how many elements it had, and the JSON of
    its rows, which may be left out unless the pager `reads_rows`."""

    __slots__ = ("marks", "elements", "rows")

    def __init__(self, marks: dict[str, Any], elements: int, rows: list[Any]) -> None:
        self.marks = marks
        self.elements = elements
        self.rows = rows


class Pager:
    """One walk through a list."""

    def __init__(
        self, channel: Channel, template: RequestTemplate, draft: Draft, paging: Paging
    ) -> None:
        self._channel = channel
        self._template = template
        self._draft = draft
        self._paging = paging
        self._label = template.label
        self._seen: set[int] = set()
        self._row_cursors = row_cursors(paging)
        self._watches = paging.get("stop_on_repeat", False)
        self.reads_rows = self._watches or bool(self._row_cursors)

    def first(self, size: int | None) -> Position:
        """The first page. An argument that is sent under a paging name comes first."""
        paging, draft = self._paging, self._draft
        values = {}
        for name, param in paging["params"].items():
            if paging["location"] == "body":
                given = dig(draft.body, place := [*paging["body_path"], name])
                constant = self._template.body_is_constant(place, draft)
            else:
                given = draft.query.get(name)
                constant = self._template.query_is_constant(name, draft)
            # The mapping's own constant can start a cursor, which has no other start.
            counts = param["kind"] in _CURSORS or not constant
            if counts and given is not None and given is not MISSING:
                values[name] = given
            elif param["kind"] == "fixed":
                values[name] = param["value"]
            elif param["kind"] == "counter":
                values[name] = param["start"]
        if size is not None and paging["size"] is not None:
            values[paging["size"]] = size
        return Position(values)

    def request(self, position: Position) -> Outgoing:
        """The request for a page. It refuses to go round in circles or to another origin."""
        draft, label = self._draft, self._label
        if position.url is not None:
            if not _same_origin(position.url, draft.url):
                raise DecodeError(
                    f"{label}: the link to the next page leads to another origin than"
                    f" the list's own, {'/'.join(draft.url.split('/')[:3])}"
                )
            self._note(position.url)
            return Outgoing(label, "GET", position.url, draft.headers, None, True)
        query, body = draft.query, draft.body
        if self._paging["location"] == "body":
            for name, value in position.values.items():
                body = put(body, [*self._paging["body_path"], name], value)
        else:
            query = {k: v for k, v in query.items() if k not in position.values}
            query |= position.values
        request = self._template.finish(draft, query, body)
        params = self._paging["params"]
        if cursors := [name for name in params if params[name]["kind"] in _CURSORS]:
            self._note([position.values.get(name) for name in cursors])
        elif request.method == "GET" and self._follows_links():
            self._note(request.url)
        return request

    def repeats(self, position: Position, page: PageFacts) -> bool:
        """Whether the server ignored `position`, and sent the page before it again."""
        before = position.memory.get("rows")
        return before is not None and before == _digest(page.rows)

    def may_be_first(self, position: Position) -> bool:
        """Whether it is page 1 after page 0, which many servers take for the same page."""
        return any(
            param["kind"] == "counter"
            and (param["start"], param["step"], position.values.get(name)) == (0, 1, 1)
            for name, param in self._paging["params"].items()
        )

    def following(
        self, position: Position, request: Outgoing, reply: Reply, page: PageFacts
    ) -> Position | None:
        """The page after this one, or None if it was the last."""
        following = self._advance(position, request, reply, page)
        if following and self._watches and page.rows:
            following.memory["rows"] = _digest(page.rows)
        return following

    def _advance(
        self, position: Position, request: Outgoing, reply: Reply, page: PageFacts
    ) -> Position | None:
        paging, marks, count = self._paging, page.marks, page.elements
        if self._follows_links():
            by_header = paging["location"] == "link_header"
            link = next_link(reply) if by_header else marks.get(paging["next_url_key"])
            if not isinstance(link, str) or not link:
                return None
            secret = self._channel.credentials.parameter
            return Position({}, redirects.resolve(request, link, secret))
        if self._stops(marks):
            return None

        values, cursors, counters, past_max = dict(position.values), 0, 0, False
        for name, param in paging["params"].items():
            if param["kind"] == "cursor":
                cursors += 1
                values[name] = marks.get(param["key"])
                if values[name] is None or values[name] == "":
                    return None
            elif param["kind"] == "counter":
                counters += 1
                step = self._step(param["step"], position, count)
                values[name] = self._integer(name, values.get(name)) + step
                past_max |= param["max"] is not None and values[name] > param["max"]
        if self._row_cursors or not cursors:
            short = paging["stop"] is None and self._is_short(position, count)
            if not count or past_max or short:
                return None
        if self._row_cursors:
            return self._after_rows(position, values, page.rows) if page.rows else None
        return Position(values) if cursors or counters else None

    def _after_rows(
        self, position: Position, values: dict[str, Any], rows: list[Any]
    ) -> Position:
        cursors = self._row_cursors
        way = position.memory.get("way") or direction(cursors, position.values, rows)
        for name, cursor in cursors.items():
            if way is None or cursor["row"] in (way, "last"):
                try:
                    values[name] = next_value(cursor, rows)
                except ValueError as error:
                    message = f"{self._label}: the list cannot go on, since {error}"
                    raise DecodeError(message) from None
        return Position(values, None, {"way": way} if way else None)

    def _follows_links(self) -> bool:
        return self._paging["location"] in ("link_header", "next_url")

    def _step(self, step: int | None, position: Position, count: int) -> int:
        if step is None:
            return count
        if (name := self._paging["size"]) is None:
            return step
        # A step of one whole page is an offset, which must follow a change of size.
        is_offset = step > 1 and step == self._paging["params"][name].get("value")
        resized = is_offset and self._integer(name, position.values.get(name)) != step
        return count if resized else step

    def _stops(self, marks: dict[str, Any]) -> bool:
        if (stop := self._paging["stop"]) is None:
            return False
        if stop["kind"] == "equal":
            return stop["key"] in marks and same(marks[stop["key"]], stop["value"])
        return (marks.get(stop["key"]) is None) == stop["absent"]

    def _is_short(self, position: Position, count: int) -> bool:
        if (name := self._paging["size"]) is None:
            return False
        # Asked for more than the catalog's size and given exactly that, we have probably
        # met the server's cap and not the end.
        usual = self._paging["params"][name].get("value")
        return count < self._integer(name, position.values.get(name)) and count != usual

    def _integer(self, name: str, value: Any) -> int:
        try:
            return to_integer(value)
        except ValueError as error:
            raise ArgumentError(f"{self._label}: `{name}`: {error}") from None

    def _note(self, place: object) -> None:
        # A hash for each page keeps a long walk's memory small.
        if (mark := hash(repr(place))) in self._seen:
            raise DecodeError(f"{self._label}: {CIRCLE}")
        self._seen.add(mark)


def _digest(rows: list[Any]) -> str:
    import hashlib

    return hashlib.sha256(json.dumps(rows, sort_keys=True).encode()).hexdigest()[:24]


def _same_origin(link: str, url: str) -> bool:
    try:
        return httpx2.URL(link).origin == httpx2.URL(url).origin
    except (httpx2.InvalidURL, ValueError):
        return False


def next_link(reply: Reply) -> str | None:
    for link in re.finditer(_LINK, reply.headers.get("link", "")):
        for name, value in re.findall(_LINK_PARAMETER, link[2].lower()):
            if name == "rel" and "next" in value.strip("\"' ").split():
                return link[1].strip()
    return None

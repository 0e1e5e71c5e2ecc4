"""The base class of the paging styles: it builds each page's request and reads its reply."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, ClassVar
from urllib.parse import parse_qsl

import httpx2

from ...errors import ArgumentError, DecodeError
from ...values.documents import MISSING, dig, dumps, put, same
from ...values.scalars import to_integer
from ...values.text import text
from ..http.messages import RequestSpec, header
from ..http.options import Options
from ..http.retry import HttpSession
from ..request.template import Draft, RequestTemplate, with_query
from .hints import PageHints, natural, page_hints
from .pages import PageFacts, Position

if TYPE_CHECKING:
    from ...ir.mappings import Counter, Paging, Steps

CIRCLE = "the server repeated a cursor or next-page link, so the list would never end"


class Pager:
    """Pages one list, for any number of walks. This base class asks for a single page.

    `rows_path` is where a reply has its rows.
    """

    needs_rows: ClassVar[bool] = False
    """Whether `advance` reads the JSON of the rows."""

    def __init__(
        self, template: RequestTemplate, paging: Paging, rows_path: Steps | None
    ) -> None:
        self.paging = paging
        self.options: dict[str, Any] = paging.get("options", {})
        self.label = template.label
        params = paging["params"]
        self.counters = {n: p for n, p in params.items() if p["kind"] == "counter"}
        self.cursors = [n for n, p in params.items() if p["kind"] in ("cursor", "row")]
        """The parameters that say where a page starts, and have no value of their own."""
        self._template = template
        self._rows_path = rows_path
        self._field_paths = cursor_field_paths(paging)
        self._watches = paging.get("stop_on_repeat", False)
        self.reads_rows = self._watches or self.needs_rows

    def advance(
        self, session: HttpSession, position: Position, page: PageFacts
    ) -> Position | None:
        """The page after this one, or None. Its memory has `expect`, as in `Progress`."""
        return None

    def landmark(self, position: Position, request: RequestSpec) -> object:
        """What no two requests of a walk may share, or None if they cannot go round."""
        return list(map(position.values.get, self.cursors)) if self.cursors else None

    def first(self, draft: Draft, size: int | None) -> Position:
        """The first page. An argument that is sent under a paging name comes first."""
        values = {}
        in_query = self.paging["location"] not in ("body", "header")
        for name, param in self.paging["params"].items():
            may_be_given = not in_query or name in draft.query
            if may_be_given and (given := self._given(draft, name)) is not None:
                values[name] = given
            elif param["kind"] == "fixed":
                values[name] = param["value"]
            elif param["kind"] == "counter":
                values[name] = param["start"]
        if size is not None and self.paging["size"] is not None:
            values[self.paging["size"]] = size
        return Position(values)

    def request(self, draft: Draft, position: Position, seen: set[int]) -> RequestSpec:
        """The request for a page. It refuses to go round in circles or to another origin.

        `seen` starts empty for each walk.
        """
        if "incomplete" in position.memory:
            raise DecodeError(
                f"{self.label}: the reply shows that more rows remain, but the catalog has"
                " no way to ask for them; describe the list's `pagination`, or use `take`"
            )
        if position.url is None:
            request = self._with_values(draft, position.values)
            landmark = self.landmark(position, request)
        elif _same_origin(position.url, draft.url):
            landmark = position.url
            request = RequestSpec(
                self.label,
                "GET",
                landmark,
                draft.headers,
                None,
                True,
                self._template.endpoint,
            )
        else:
            raise DecodeError(
                f"{self.label}: the link to the next page leads to another origin than"
                f" the list's own, {'/'.join(draft.url.split('/')[:3])}"
            )
        if landmark is not None:
            # A hash for each page keeps a long walk's memory small.
            if (mark := hash(repr(landmark))) in seen:
                raise DecodeError(f"{self.label}: {CIRCLE}")
            seen.add(mark)
        return request

    def following(
        self, session: HttpSession, position: Position, page: PageFacts
    ) -> Position | None:
        """As `advance`, with the checks that hold for every style."""
        following = self.advance(session, position, page)
        if following and self._watches and page.raws:
            following.memory["rows"] = digest(page.raws)
        is_only = following is None and position.url is None
        if is_only and "incomplete" in self.options and self._rows_remain(page):
            # This page's rows are still given, and `request` raises if more are wanted.
            return Position(position.values, None, {"incomplete": True})
        return following

    def repeats(self, position: Position, page: PageFacts) -> bool:
        """Whether the server ignored `position`, and sent the page before it again."""
        before = position.memory.get("rows")
        return before is not None and before == digest(page.raws)

    def skipped(self, position: Position) -> Position | None:
        """A page that the walk may have left out, if it has ended before `position`."""
        return None

    def may_be_first(self, position: Position) -> bool:
        """Whether it is page 1 after page 0, which many servers take for the same page."""
        return any(
            (counter["start"], counter["step"], position.values.get(name)) == (0, 1, 1)
            for name, counter in self.counters.items()
        )

    def fields(self, page: PageFacts) -> dict[str, Any]:
        """The members of a page that steer paging."""
        return _find(self._field_paths, page.body) if self._field_paths else {}

    def hints(self, page: PageFacts) -> PageHints:
        hints = page_hints(page.reply.headers, page.body, self._rows_path)
        if not self.options:
            return hints
        if path := self.options.get("total"):
            hints.total = natural(dig(page.body, path))
        if path := self.options.get("page_count"):
            hints.pages = natural(dig(page.body, path))
        return hints

    def stops(self, fields: dict[str, Any]) -> bool:
        """Whether the catalog's `stop_when` holds."""
        if (stop := self.paging["stop"]) is None:
            return False
        if stop["kind"] == "equal":
            return stop["key"] in fields and same(fields[stop["key"]], stop["value"])
        return (fields.get(stop["key"]) is None) == stop["absent"]

    def promises_more(self, fields: dict[str, Any]) -> bool:
        """Whether the flag that ends the list is there, and says the opposite."""
        stop = self.paging["stop"]
        if not stop or stop["kind"] != "equal" or not isinstance(stop["value"], bool):
            return False
        return fields.get(stop["key"]) is (not stop["value"])

    def counted(self, position: Position, page: PageFacts) -> dict[str, Any]:
        """A position's values, with each counter moved past this page."""
        values = dict(position.values)
        for name, counter in self.counters.items():
            step = self._step(counter, page.elements)
            values[name] = self.integer(name, values.get(name)) + step
        return values

    def integer(self, name: str, value: Any) -> int:
        try:
            return value if type(value) is int else to_integer(value)
        except ValueError as error:
            raise ArgumentError(f"{self.label}: `{name}`: {error}") from None

    def _step(self, counter: Counter, count: int) -> int:
        step, size = counter["step"], self.paging["size"]
        if step is None:
            return count
        # A step of one whole page is an offset, which must follow the size that is given.
        if step > 1 and size and step == self.paging["params"][size].get("value"):
            return count or step
        return step

    def _rows_remain(self, page: PageFacts) -> bool:
        flags = (dig(page.body, path) for path in self.options["incomplete"])
        if any(flag and flag is not MISSING and flag != "false" for flag in flags):
            return True
        hints = self.hints(page)
        stated = max(hints.total or 0, hints.count or 0)
        return hints.more or stated > page.elements or (hints.pages or 0) > 1

    def _given(self, draft: Draft, name: str) -> Any:
        """What the call itself sends under a paging name, if the walk starts from it.

        A constant of the mapping does not count, but for a cursor, which has no other start.
        """
        location, template = self.paging["location"], self._template
        if location == "header":
            sent = draft.headers.get(name.lower())
            return sent and sent[1].decode()
        path = [*self.paging["body_path"], name] if location == "body" else None
        given = dig(draft.body, path) if path else draft.query.get(name)
        if given is None or given is MISSING:
            return None
        if name in self.cursors:
            return given
        if path:
            return None if template.body_is_constant(path, draft) else given
        return None if template.query_is_constant(name, draft) else given

    def _with_values(self, draft: Draft, values: dict[str, Any]) -> RequestSpec:
        query, body, location = draft.query, draft.body, self.paging["location"]
        if location == "body":
            for name, value in values.items():
                body = put(body, [*self.paging["body_path"], name], value)
        elif location != "header":
            if not values.keys().isdisjoint(query):  # They go last.
                query = {k: v for k, v in query.items() if k not in values}
            query = query | values
        request = self._template.finish(draft, query, body)
        for name, value in values.items() if location == "header" else ():
            try:
                request.headers = request.headers | header(name, text(value))
            except ValueError as error:
                raise DecodeError(f"{self.label}: the next page: {error}") from None
        return request


def parameter_kinds(paging: Paging) -> set[str]:
    return {param["kind"] for param in paging["params"].values()}


def reply_cursors(
    pager: Pager, fields: dict[str, Any], more: dict[str, tuple[str, Any]] | None = None
) -> dict[str, Any] | None:
    """The cursors that a reply gives, by parameter, or None if it lacks one.

    `more` has others, each with the name of its place.
    """
    found = {
        name: (param["key"], fields.get(param["key"]))
        for name, param in pager.paging["params"].items()
        if param["kind"] == "cursor"
    } | (more or {})
    for place, token in found.values():
        if token is None or token == "":
            if pager.promises_more(fields):
                raise DecodeError(
                    f"{pager.label}: the reply says that there are more rows,"
                    f" but has no `{place}` to ask for them with"
                )
            return None
    return {name: token for name, (_, token) in found.items()}


def key_paths(key: str) -> list[Steps]:
    """Where a key may lead: to one member, or failing that along its dots."""
    steps: Steps = [
        int(s) if s.isascii() and s.isdigit() else s for s in key.split(".")
    ]
    return [[key], steps] if "." in key else [[key]]


def cursor_field_paths(paging: Paging | None) -> dict[str, list[Steps]]:
    """The members of a reply that steer paging, each with the places to look for it."""
    if paging is None:
        return {}
    keys = [p["key"] for p in paging["params"].values() if p["kind"] == "cursor"]
    if paging["stop"]:
        keys.append(paging["stop"]["key"])
    if paging["location"] == "next_url":
        keys.append(paging["next_url_key"])
    return {k: [[*paging["prefix"], *path] for path in key_paths(k)] for k in keys}


def cursor_fields(paging: Paging | None, body: Any) -> dict[str, Any]:
    return _find(cursor_field_paths(paging), body)


def _find(paths: dict[str, list[Steps]], body: Any) -> dict[str, Any]:
    return {
        key: value
        for key in paths
        for path in reversed(paths[key])  # So that the first place wins.
        if (value := dig(body, path)) is not MISSING
    }


def paging_names(paging: Paging | None) -> set[str]:
    """The names that a mapping gives to paging parameters and members."""
    paths = (path for paths in cursor_field_paths(paging).values() for path in paths)
    return {*(paging["params"] if paging else ()), *(str(path[-1]) for path in paths)}


def digest(rows: list[Any]) -> str:
    import hashlib

    shown = dumps(rows, sort_keys=True, ensure_ascii=True, separators=(", ", ": "))
    return hashlib.sha256(shown.encode()).hexdigest()[:24]


def with_query_secrets(url: str, options: Options) -> str:
    """A link, with the secrets of the `query` option that were kept out of its bookmark."""
    named = dict(parse_qsl(url.partition("?")[2], keep_blank_values=True))
    members = (options.query or {}).items()
    secrets = options.query_secrets.secrets
    return with_query(
        url, {k: v for k, v in members if k not in named and v in secrets}
    )


def _same_origin(link: str, url: str) -> bool:
    try:
        return httpx2.URL(link).origin == httpx2.URL(url).origin
    except (httpx2.InvalidURL, ValueError):
        return False

"""Paging by the URL of the next page."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ....values.documents import dig
from ...http import redirects
from ...http.messages import RequestSpec
from ...http.retry import HttpSession
from ..hints import next_link
from ..pager import Pager
from ..pages import PageFacts, Position

if TYPE_CHECKING:
    pass


class LinkPager(Pager):
    """Follows the URL of the next page, from a `Link` header or a member of the body."""

    def advance(
        self, session: HttpSession, position: Position, page: PageFacts
    ) -> Position | None:
        if self.paging["location"] == "next_url":
            link = self.fields(page).get(self.paging["next_url_key"])
        else:
            link = next_link(page.reply.headers) or self._undeclared_link(page)
        if not isinstance(link, str) or not link:
            return None
        url = redirects.resolve(page.request, link)
        if (own := session.options.query_secrets).secrets:
            url = redirects.without_keys(url, own, by_value=True)
        return Position({}, url, {"expect": "rows"})

    def _undeclared_link(self, page: PageFacts) -> str | None:
        """A member that was only known to tell of more rows may turn out to be their URL."""
        paths = (
            self.options.get("incomplete", ()) if page.request.method == "GET" else ()
        )
        texts = (v for path in paths if isinstance(v := dig(page.body, path), str))
        return next((t for t in texts if t.startswith(("http://", "https://"))), None)

    def landmark(self, position: Position, request: RequestSpec) -> object:
        own = request.url if request.method == "GET" else None
        return super().landmark(position, request) or own

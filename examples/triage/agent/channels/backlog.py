"""What waits for triage, as JSON for a dashboard."""

from starlette.requests import Request

from plasmkit.agent import HandlerContext, Route, define_channel

from ..backlog import client, waiting


def backlog(request: Request, ctx: HandlerContext) -> list[dict[str, object]]:
    return [{"number": i.number, "title": i.title} for i in waiting(client(ctx))]


channel = define_channel(
    name="backlog", routes=[Route("GET", "/channel/backlog", backlog)]
)

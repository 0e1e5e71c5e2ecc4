"""One served agent, after a real turn for tenant `a` that met markup wherever text goes."""

import asyncio
import re
import shutil
from html.parser import HTMLParser
from types import SimpleNamespace
from urllib.parse import urljoin

import pytest

import plasmkit.host
from examples.bookshop import server as bookshop
from plasmkit.host.node import ServerNode
from tests.support.chat_server import chat_server
from tests.support.hosting import serving, shopper, write_project
from tests.support.tools import BOOKSHOP, seeds

MARKUP = "</title></svg></pre>'><script>alert(1)</script><img src=x onerror=a>{{7*7}}"
INTENT = f"restock the gothic shelf {MARKUP}"
PROGRAMS = [
    f";; {MARKUP}\nbooks = Book{{genre=gothic}}\nbooks, books.aggregate(n=count)",
    """gothic = Book{genre=gothic}
oldest = gothic.sort(year).limit(1)
order = Order.create(book_id=oldest.id, quantity=1)
order, gothic.aggregate(n=count), Author(doyle)""",
    "Book(999)",
    "Order.create(book_id=1, quantity=2)",  # Planned, and never run.
]
CHANNEL = """
from plasmkit.agent import Route, define_channel
routes = [Route(m, "/{rest:path}", lambda request, ctx: "mine") for m in ("GET", "POST")]
channel = define_channel(name="all", routes=routes)
"""


def respond(request):
    results = [m["content"] for m in request["messages"] if m["role"] == "tool"]
    if not results:
        entities = seeds("Book", "Order", "Author")
        return [MARKUP, ("plasm_context", {"intent": INTENT, "seeds": entities})]
    session = {"logical_session_ref": re.search(r"l_[\w-]{22}", results[0])[0]}
    steps = []
    for number, program in enumerate(PROGRAMS):
        dry = "Order." not in program  # So that `plasm_run` makes each run.
        given = {"program": program, "reasoning": MARKUP, "dry_run": dry}
        steps.append(("plasm", session | given))
        steps.append(("plasm_run", session | {"run_ref": f"pc{number}"}))
    steps[-1] = f"I ordered one copy. {MARKUP}"
    return steps[len(results) - 1]


def also_under_prefix(create_app):
    """The app at `/`, and at `/shop` as behind a proxy."""

    def create(*args, **options):
        app = create_app(*args, **options)

        async def prefixed(scope, receive, send):
            if scope.get("path", "").startswith("/shop/"):
                scope = scope | {"root_path": "/shop"}
            await app(scope, receive, send)

        return prefixed

    return create


class Page(HTMLParser):
    def __init__(self, reply):
        super().__init__()
        self.reply, self.tags, self.text = reply, [], ""
        self.feed(reply.text)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data

    @property
    def links(self):
        found = [given["href"] for _, given in self.tags if "href" in given]
        return [urljoin(str(self.reply.url), h) for h in found if h != "data:,"]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    files = {"channels/all.py": CHANNEL, "hooks/bad.py": f"raise OSError({MARKUP!r})"}
    root = write_project(tmp_path_factory.mktemp("project"), files)
    shutil.copytree(BOOKSHOP, root / "agent/catalogs/bookshop")
    titles = MARKUP, "W" * 3000, "nul\0 half\ud800 flip\u202e"
    books = bookshop.BOOKS + [(title, "doyle", "gothic", 1900) for title in titles]
    with pytest.MonkeyPatch.context() as patch, chat_server(respond) as model:
        patch.setattr(bookshop, "BOOKS", books)
        patch.setattr(
            plasmkit.host, "create_app", also_under_prefix(plasmkit.host.create_app)
        )
        patch.setenv("OPENAI_BASE_URL", model.url)
        with bookshop.serve() as shop:
            patch.setenv("PLASM_BOOKSHOP_BASE_URL", shop)
            with serving(root, tokens={t: t for t in "abc"}, dev=True) as host:
                host.headers["Authorization"] = "Bearer a"
                host.say(f"Restock the gothic shelf. {MARKUP}").raise_for_status()

                def get(path, tenant="a"):
                    return host.get(path, headers={"Authorization": f"Bearer {tenant}"})

                def crawl(start="/operator", tenant="a"):
                    """Each page that links lead to, by its path and query."""
                    pages, unseen = {}, [str(host.base_url.join(start))]
                    seen = set(unseen)
                    while unseen:
                        assert (url := unseen.pop()).startswith(
                            f"{host.base_url}{start}"
                        )
                        reply = get(url, tenant).raise_for_status()
                        if reply.headers["content-type"].startswith("text/html"):
                            pages[reply.url.raw_path.decode()] = page = Page(reply)
                            unseen += set(page.links) - seen
                            seen.update(page.links)
                    return pages

                yield SimpleNamespace(
                    root=root,
                    host=host,
                    get=get,
                    crawl=crawl,
                    page=lambda *args: Page(get(*args)),
                    markup=MARKUP,
                    intent=INTENT,
                    programs=PROGRAMS,
                )


ASKED = {
    "waiting": "Order a book of maps",
    "done": "Order a book of poems",
    "declined": "Order a book of songs",
    "cancelled": "Order a book of riddles",
    "failed": "Order a book that is missing",
    "error": "Tell me a story",
}


def clerk(request):
    asked = next(m["content"] for m in request["messages"] if m["role"] == "user")
    if asked == ASKED["error"]:
        return 400
    if asked == "delegate":
        return "delegate_subagent", {"name": "buyer", "message": "Buy one"}
    step = shopper(request)
    if step[0] == "plasm" and asked == ASKED["failed"]:
        step[1]["program"] = "Order.create(book_id=999, quantity=1)"
    elif step[0] == "plasm" and asked == "long":
        calls = (f"o{n} = Order.create(book_id=1, quantity={n})" for n in range(1, 140))
        step[1]["program"] = "\n".join([*calls, "o1"])
    return "That is settled." if isinstance(step, str) else step


@pytest.fixture(scope="module")
def desk(tmp_path_factory):
    """An agent that asks before it writes, after a conversation for each of `ASKED`."""
    settings = 'model="openai/scripted", confirm_writes=True'
    root = write_project(tmp_path_factory.mktemp("desk"), (), settings)
    shutil.copytree(BOOKSHOP, root / "agent/catalogs/bookshop")
    shutil.copytree(root / "agent", root / "buyer")
    shutil.move(root / "buyer", root / "agent/subagents/buyer")
    started, running = [], ServerNode.running

    def noting(node):
        started.append((node, asyncio.get_running_loop()))
        return running(node)

    def reload():
        node, loop = started[0]
        asyncio.run_coroutine_threadsafe(node.reload(), loop).result()

    with (
        pytest.MonkeyPatch.context() as patch,
        chat_server(clerk) as model,
        bookshop.serve() as shop,
    ):
        patch.setattr(ServerNode, "running", noting)
        patch.setenv("OPENAI_BASE_URL", model.url)
        patch.setenv("PLASM_BOOKSHOP_BASE_URL", shop)
        with serving(root, tokens={t: t for t in "ab"}) as host:
            host.headers["Authorization"] = "Bearer a"
            said = {name: host.say(text).json() for name, text in ASKED.items()}
            for name in "done", "declined", "failed":
                answer = {"approvalId": said[name]["approvals"][0]["id"]}
                answer["approved"] = name != "declined"
                host.say("", said[name], "/approval", **answer).raise_for_status()
            host.say("", said["cancelled"], "/cancel").raise_for_status()
            host.events(said["cancelled"])
            yield SimpleNamespace(
                root=root, host=host, said=said, asked=ASKED, reload=reload
            )

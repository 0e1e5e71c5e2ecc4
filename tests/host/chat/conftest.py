"""A bookshop project whose model follows the words of each message, and its server."""

import re
import shutil
import threading
from types import SimpleNamespace

import httpx2
import pytest

from examples.bookshop.server import serve
from tests.support.chat_server import chat_server
from tests.support.hosting import serving, write_project
from tests.support.tools import BOOKSHOP, seeds

TOKEN = "a-token-for-the-chat"
CHANNEL = """
from plasmkit.agent import Route, define_channel
channel = define_channel(name="ping", routes=[Route("GET", "/ping", lambda r, c: {})])
"""


def respond(request, release):
    messages = request["messages"]
    asked = [i for i, each in enumerate(messages) if each["role"] == "user"]
    word, _, rest = messages[asked[-1]]["content"].partition(" ")
    results = [m["content"] for m in messages[asked[-1] :] if m["role"] == "tool"]
    if word == "fail":
        return 400
    if word == "count":
        return f"Message {len(asked)}."
    if word == "hostile":
        return "a\x1b[2Jb\x1b]0;title\x07 [/bold] [red]c :smile: \x9b1m \u202e."
    if word == "wait":
        release.wait(30)
        release.clear()
        return "Waited."
    if word != "order":
        return f"Heard {word}."
    if not results:
        arguments = {"intent": "order", "seeds": seeds("Author", "Book", "Order")}
        return ["Looking.", ("plasm_context", arguments)]
    session = {"logical_session_ref": re.search(r"\bl_[\w-]+", results[0])[0]}
    books = rest.split()
    if len(results) == 1:
        programs = (f"e3.m5(p2={book}, p7=1)" for book in books)
        return [("plasm", session | {"program": each}) for each in programs]
    if len(results) == 1 + len(books):
        refs = (re.search(r"\bpc\d+", each)[0] for each in results[1:])
        return [("plasm_run", session | {"run_ref": ref}) for ref in refs]
    return "Done."


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    root, release = tmp_path_factory.mktemp("shop"), threading.Event()
    definition = 'model="openai/scripted", confirm_writes=True'
    write_project(root, {"channels/ping.py": CHANNEL}, definition)
    shutil.copytree(
        BOOKSHOP, root / "agent/catalogs/bookshop", ignore=lambda *_: ["programs"]
    )
    with (
        serve() as shop,
        chat_server(lambda request: respond(request, release)) as model,
        pytest.MonkeyPatch.context() as patch,
    ):

        def stock(book):
            return httpx2.get(
                f"{shop}/books/{book}", trust_env=False, verify=False
            ).json()["stock"]

        patch.setenv("OPENAI_BASE_URL", model.url)
        patch.setenv("PLASM_BOOKSHOP_BASE_URL", shop)
        with serving(root, tokens={TOKEN: "ann"}, dev=True) as caller:
            url = str(caller.base_url).rstrip("/")
            yield SimpleNamespace(
                root=root,
                url=url,
                token=TOKEN,
                stock=stock,
                release=release,
                model=model,
            )
            release.set()

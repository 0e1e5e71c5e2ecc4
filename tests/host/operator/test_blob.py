"""The pages on Vercel Blob's stand-in, where each operation is slow and billed."""

import shutil

import pytest

from examples.bookshop import server as bookshop
from plasmkit.host.operator import pages
from tests.support.chat_server import chat_server
from tests.support.hosting import serving, shopper, write_project
from tests.support.stores import vercel
from tests.support.tools import BOOKSHOP


def planner(request):
    """It plans an order, and stops there."""
    step = shopper(request)
    return "Planned." if step[0] == "plasm_run" else step


@pytest.mark.live
def test_what_a_page_reads_does_not_grow_with_the_history(tmp_path, monkeypatch):
    root = write_project(tmp_path)
    shutil.copytree(BOOKSHOP, root / "agent/catalogs/bookshop")
    monkeypatch.setattr(pages, "_WATCHED", 2)
    monkeypatch.setattr(pages, "MAX_SEARCHED", 2)
    with (
        vercel(monkeypatch) as blob,
        chat_server(planner) as model,
        bookshop.serve() as shop,
    ):
        monkeypatch.setenv("PLASM_STATE_BACKEND", "blob")
        monkeypatch.setenv("OPENAI_BASE_URL", model.url)
        monkeypatch.setenv("PLASM_BOOKSHOP_BASE_URL", shop)
        # As a function, it has no sweeps to count.
        with serving(root, function=True) as host:

            def reads(batch):
                for number in range(3):
                    id = host.say(f"Order {batch} {number}").json()["sessionId"]
                counts = {}
                for name, path in {
                    "overview": "",
                    "conversations": "/ui/conversations?q=order",
                    "conversation": f"/ui/conversations/{id}",
                    "plans": "/ui/plans?q=order",
                }.items():
                    blob.operations.clear()
                    assert f"Order {batch} 2" in host.get(f"/operator{path}").text
                    counts[name] = blob.operations["get"]
                    assert blob.operations.keys() == {"get", "list"}
                return counts

            first = reads("a")
            assert reads("b") == first and max(first.values()) <= 9

"""Every test here runs on each store: SQLite, PostgreSQL, Blob's stand-in and Redis."""

import json
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from examples.bookshop.server import Refusal, Shop
from plasmkit.tools import Toolbox
from tests.support.state import (  # noqa: F401
    blob,
    database,
    migrated,
    postgres,
    redis_server,
)
from tests.support.tools import BOOKSHOP


class Watched(Shop):
    """Notes each request. The one numbered `stall_at` is held until `released`."""

    def __init__(self):
        super().__init__()
        self.requests, self.stall_at = [], None
        self.stalled, self.released = threading.Event(), threading.Event()
        for book in self.books.values():
            book.stock = 100

    def answer(self, method, target, body):
        self.requests.append((method, target))
        if len(self.requests) == self.stall_at:
            self.stalled.set()
            self.released.wait(60)
        return super().answer(method, target, body)


@pytest.fixture
def shop():
    shop = Watched()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            try:
                status, reply = shop.answer(self.command, self.path, body)
            except Refusal as refusal:
                status, reply = refusal.status, {"message": str(refusal)}
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(reply).encode())

        do_POST = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        shop.url = f"http://127.0.0.1:{server.server_port}"
        yield shop
        shop.released.set()
        server.shutdown()


@pytest.fixture
def catalogs(tmp_path):
    shutil.copytree(BOOKSHOP, tmp_path / "catalogs" / "bookshop")
    return tmp_path / "catalogs"


@pytest.fixture
def start(tmp_path, catalogs, database, shop):  # noqa: F811
    """Each call is a start of the host, on the same state.

    SQLite's tables are there already, unless it is the `first`.
    """
    started = []

    def start(first=False, **options):
        apis = {path.name: {"base_url": shop.url} for path in catalogs.iterdir()}
        state = tmp_path / "state"
        if not (database or first):
            migrated(state)
        started.append(
            Toolbox(catalogs, state=state, database=database, options=apis, **options)
        )
        return started[-1]

    yield start
    for tools in started:
        tools.close()

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.openapi.documents import Imported


@pytest.fixture
def imported(tmp_path):
    return lambda source, *options: Imported(tmp_path, source, *options)


class Site:
    """A web server on loopback, which records what it is asked for."""

    def __init__(self):
        self.files, self.asked = {}, []
        site = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                site.asked.append(path := self.path.partition("?")[0])
                self.send_response(200 if path in site.files else 404)
                self.end_headers()
                self.wfile.write(site.files.get(path, b""))

            def log_message(self, *_):
                pass

        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server.server_port}"

    def add(self, path, content):
        self.files[path] = json.dumps(content).encode()
        return self.url + path


@pytest.fixture
def site():
    site = Site()
    threading.Thread(target=site.server.serve_forever, args=(0.01,)).start()
    yield site
    site.server.shutdown()
    site.server.server_close()

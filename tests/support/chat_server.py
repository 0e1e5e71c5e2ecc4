"""A scripted model behind OpenAI's chat completions, on loopback, for any process to use.

    with chat_server(lambda request: "Hello.") as server:
        environment = {"OPENAI_BASE_URL": server.url, "PLASM_AGENT_MODEL": "openai/any"}

The function is given each request's JSON, in a thread of its own. It returns text, a
`(tool, arguments)` pair, a list of those, or a status to fail with.
"""

import contextlib
import json
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.seen.append((self.path, self.headers, None))
        models = [{"id": name, "object": "model"} for name in ("small", "large")]
        self._send(200, json.dumps({"data": models, "has_more": False}))

    def do_POST(self):
        length = int(self.headers["Content-Length"])
        if len(body := self.rfile.read(length)) < length:
            return None  # Its client was killed.
        request = json.loads(body)
        self.server.seen.append((self.path, self.headers, request))
        answer = self.server.respond(request)
        if isinstance(answer, int):
            key = self.headers["Authorization"] or self.headers["x-api-key"]
            return self._send(answer, json.dumps({"error": {"message": f"no: {key}"}}))
        parts = answer if isinstance(answer, list) else [answer]
        text = "".join(part for part in parts if isinstance(part, str))
        calls = [
            {
                "index": index,
                "id": f"call_{uuid.uuid4().hex[:12]}",
                "type": "function",
                "function": {"name": part[0], "arguments": json.dumps(part[1])},
            }
            for index, part in enumerate(p for p in parts if not isinstance(p, str))
        ]
        ending = {"index": 0, "finish_reason": "tool_calls" if calls else "stop"}
        usage = {"prompt_tokens": 7, "completion_tokens": 3, "total_tokens": 10}
        common = {"id": "r", "created": 1, "model": request["model"]}
        if not request.get("stream"):
            message = {
                "role": "assistant",
                "content": text,
                "tool_calls": calls or None,
            }
            choices = [ending | {"message": message}]
            whole = {"object": "chat.completion", "choices": choices, "usage": usage}
            return self._send(200, json.dumps(common | whole))
        deltas = [{"content": line} for line in text.splitlines(keepends=True)]
        deltas += ({"tool_calls": [call]} for call in calls)
        chunks = [{"choices": [{"index": 0, "delta": delta}]} for delta in deltas]
        chunks.append({"choices": [ending | {"delta": {}}], "usage": usage})
        common["object"] = "chat.completion.chunk"
        lines = [*(json.dumps(common | chunk) for chunk in chunks), "[DONE]"]
        self._send(200, "".join(f"data: {x}\n\n" for x in lines), "text/event-stream")

    def _send(self, status, body, type="application/json"):
        with contextlib.suppress(ConnectionError):  # Its client may have been killed.
            self.send_response(status)
            self.send_header("Content-Type", type)
            self.end_headers()
            self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


class _Server(ThreadingHTTPServer):
    request_queue_size = 256


@contextlib.contextmanager
def chat_server(respond, port=0, tls=None):
    """`url` ends in /v1. `seen` has each request's path, headers and JSON."""
    with _Server(("127.0.0.1", port), _Handler) as server:
        server.respond, server.seen = respond, []
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.url = f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()

"""Stand-ins for Anthropic's Messages, OpenAI's Responses and the Vercel AI Gateway's chat
completions, on one loopback port. Each refuses what the real one is known to refuse."""

import contextlib
import json
import re
import threading
import uuid
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

CACHED_TOKENS = 5


@dataclass
class Busy:
    """An error inside a stream that has begun, after `after` if that is given."""

    kind: str = "overload"
    after: object = None


def walk(value):
    """Every object in a JSON value."""
    if isinstance(value, dict):
        yield value
    if isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from walk(each)


def tools_of(asked):
    """Each tool's name, description and schema."""
    tools = [tool.get("function", tool) for tool in asked.get("tools", [])]
    return [
        (
            it["name"],
            it.get("description") or "",
            it.get("input_schema", it.get("parameters")),
        )
        for it in tools
    ]


def _check(api, asked):
    """An `AssertionError` is a 400."""
    names = [name for name, _, _ in tools_of(asked)]
    assert len(set(names)) == len(names), "tool names must be unique"
    for _, _, schema in tools_of(asked):
        assert schema["type"] == "object" and "properties" in schema, "not an object"
        banned = {"anyOf", "oneOf", "allOf", "enum", "not", "$ref"}
        assert not banned & schema.keys(), "not at the top level"
        assert all(
            re.fullmatch(r"[\w.-]{1,64}", it, re.A) for it in schema["properties"]
        )
        assert all("items" in it for it in walk(schema) if it.get("type") == "array")
    calls, results = [], []
    for item in walk(asked.get("messages") or asked["input"]):
        kind = item.get("type")
        if kind in ("tool_use", "function_call", "function"):
            call = item.get("function", item)
            calls.append(item.get("call_id") or item["id"])
            names.append(call["name"])
            assert call.get("arguments", "{}").endswith("}"), "arguments are not JSON"
        elif (
            kind in ("tool_result", "function_call_output")
            or item.get("role") == "tool"
        ):
            results += (
                item[key] for key in item if key.endswith(("use_id", "call_id"))
            )
        assert api == "openai" or kind != "text" or item["text"].strip(), "blank text"
        assert api == "openai" or item.get("content") not in ("", []), "no content"
    assert sorted(calls) == sorted(set(results)), "each call needs its one result"
    assert all(re.fullmatch(r"[\w-]{1,64}", it, re.A) for it in names), "a tool's name"
    assert "YnJva2Vu" not in json.dumps(asked), "Could not process image"  # b"broken"


def _too_long(api, sent, most):
    if api == "anthropic":
        return {"message": f"prompt is too long: {sent} tokens > {most} maximum"}
    if api == "openai":
        return {
            "message": "Your input is too large.",
            "code": "context_length_exceeded",
        }
    return {"message": "Input is too long for requested model."}


def _anthropic(reply, id):
    usage = {
        "input_tokens": 2,
        "cache_read_input_tokens": CACHED_TOKENS,
        "output_tokens": 1,
    }
    message = {
        "id": id,
        "role": "assistant",
        "model": "m",
        "content": [],
        "usage": usage,
    }
    yield {"type": "message_start", "message": message}
    said = reply.after if isinstance(reply, Busy) else reply
    if said:
        block, delta = {"type": "text", "text": ""}, {
            "type": "text_delta",
            "text": said,
        }
        if isinstance(said, tuple):
            block = {"type": "tool_use", "id": id, "name": said[0], "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(said[1])}
        yield {"type": "content_block_start", "index": 0, "content_block": block}
        yield {"type": "content_block_delta", "index": 0, "delta": delta}
        yield {"type": "content_block_stop", "index": 0}
    if isinstance(reply, Busy):
        kind = "overloaded_error" if reply.kind == "overload" else "rate_limit_error"
        yield {"type": "error", "error": {"type": kind, "message": "Try later."}}
    stop = {"stop_reason": "tool_use" if isinstance(said, tuple) else "end_turn"}
    yield {"type": "message_delta", "delta": stop, "usage": usage}
    yield {"type": "message_stop"}


def _openai(reply, id):
    response = {"id": id, "created_at": 1, "model": "m", "output": []}
    yield {"type": "response.created", "response": response | {"status": "in_progress"}}
    said = reply.after if isinstance(reply, Busy) else reply
    if isinstance(said, tuple):
        call = {
            "type": "function_call",
            "id": f"fc_{id}",
            "call_id": id,
            "name": said[0],
        }
        item = call | {"arguments": json.dumps(said[1])}
        yield {"type": "response.output_item.added", "output_index": 0, "item": item}
    elif said:
        where = {"item_id": f"msg_{id}", "output_index": 0, "content_index": 0}
        yield {"type": "response.output_text.delta", "delta": said, **where}
    if isinstance(reply, Busy):
        code = (
            "server_is_overloaded"
            if reply.kind == "overload"
            else "rate_limit_exceeded"
        )
        yield {"type": "error", "error": {"code": code, "message": "Try later."}}
    usage = {"input_tokens": 7, "output_tokens": 1, "total_tokens": 8}
    usage["input_tokens_details"] = {"cached_tokens": CACHED_TOKENS}
    response |= {"status": "completed", "usage": usage}
    yield {"type": "response.completed", "response": response}


def _gateway(reply, id):
    def chunk(delta, finish=None):
        choice = {"index": 0, "delta": delta, "finish_reason": finish}
        return {"id": id, "created": 1, "model": "m", "choices": [choice]}

    yield chunk({"role": "assistant"})
    said = reply.after if isinstance(reply, Busy) else reply
    if isinstance(said, tuple):
        function = {"name": said[0], "arguments": json.dumps(said[1])}
        yield chunk({"tool_calls": [{"index": 0, "id": id, "function": function}]})
    elif said:
        yield chunk({"content": said})
    if isinstance(reply, Busy):
        words = "Overloaded" if reply.kind == "overload" else "Rate limit exceeded"
        yield {"error": {"message": words, "type": "stream_error"}}
    usage = {"prompt_tokens": 7, "completion_tokens": 1, "total_tokens": 8}
    usage["prompt_tokens_details"] = {"cached_tokens": CACHED_TOKENS}
    yield chunk({}, "tool_calls" if isinstance(said, tuple) else "stop") | {
        "usage": usage
    }


_STREAMS = {"anthropic": _anthropic, "openai": _openai, "gateway": _gateway}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server, api = self.server, self.path.split("/")[1]
        body = self.rfile.read(int(self.headers["Content-Length"]))
        server.asked.append(asked := json.loads(body))
        server.headers.append(self.headers)
        if len(body) > server.most_bytes:
            return self._refuse(_too_long(api, len(body) // 4, server.most_bytes // 4))
        try:
            _check(api, asked)
        except AssertionError as fault:
            return self._refuse({"message": str(fault)})
        reply = server.script.pop(0) if server.script else "Hello."
        reply = reply(asked) if callable(reply) else reply
        if reply == 400:
            return self._refuse({"message": "Bad request."})
        text = ""
        for event in _STREAMS[api](reply, f"c{uuid.uuid4().hex}"):
            text += f"event: {event['type']}\n" if "type" in event else ""
            text += f"data: {json.dumps(event)}\n\n"
            if "error" in event:
                break
        self._send(200, text, "text/event-stream")

    def _refuse(self, error):
        self.server.refused.append(error["message"])
        body = {"type": "error", "error": {"type": "invalid_request_error", **error}}
        self._send(400, json.dumps(body), "application/json")

    def _send(self, status, text, kind):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def provider_server():
    """Serves under /anthropic, /openai and /gateway of its `url`.

    It gives each reply of `script`, and then says hello. A reply is text, a `(tool,
    arguments)` pair, a `Busy`, 400, or a function of the request that returns one.
    """
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.script, server.asked, server.headers, server.refused = [], [], [], []
        server.url, server.most_bytes = f"http://127.0.0.1:{server.server_port}", 10**8
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()

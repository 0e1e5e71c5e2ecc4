"""A scripted model that takes a program through the tools, and a project that uses it."""

import contextlib
import os
import re
from unittest import mock

from tests.support.chat_server import chat_server


def results(request):
    return [m["content"] for m in request["messages"] if m["role"] == "tool"]


def run_program(request, api, entity, program):
    """The next response on the way to running `program`; at last, the run's result."""
    seen = results(request)
    if not request.get("tools"):
        return "A title"
    if not seen:
        seeds = [{"api": api, "entity": entity}]
        return "plasm_context", {"intent": f"use {entity}", "seeds": seeds}
    session = {"logical_session_ref": re.search(r"\bl_[\w-]+", seen[0])[0]}
    if len(seen) == 1:
        return "plasm", session | {"program": program}
    if len(seen) == 2 and (plan := re.search(r"\bpc\d+", seen[1])):
        return "plasm_run", session | {"run_ref": plan[0]}
    return seen[-1]


@contextlib.contextmanager
def model(respond):
    with chat_server(respond) as server:
        variables = {"OPENAI_BASE_URL": server.url, "PLASM_AGENT_MODEL": "openai/any"}
        with mock.patch.dict(os.environ, variables):
            yield server

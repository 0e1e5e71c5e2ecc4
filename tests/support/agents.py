"""A model that follows a script, and ways to run a session to its end."""

import inspect
import json

from pydantic_ai.messages import ToolReturnPart
from pydantic_ai.models.function import DeltaToolCall, FunctionModel


def call(tool, /, **arguments):
    return tool, arguments


class Script:
    """Each step is the model's next response: text, a `call`, a list of those, an
    exception to raise, or a function that is given the script and returns one of them.

    `requests` has the messages of each request, and `infos` its tools and instructions.
    """

    def __init__(self, *steps, then=None):
        self.steps, self.then = list(steps), then
        self.requests, self.infos = [], []
        self.model = FunctionModel(stream_function=self._stream)

    @property
    def results(self):
        """The text of each tool result in the latest request."""
        parts = (part for message in self.requests[-1] for part in message.parts)
        return [p.model_response_str() for p in parts if isinstance(p, ToolReturnPart)]

    @property
    def offered(self):
        return [tool.name for tool in self.infos[-1].function_tools]

    async def _stream(self, messages, info):
        self.requests.append(list(messages))
        self.infos.append(info)
        step = self.steps.pop(0) if self.steps else self.then
        assert step is not None, "the script has run out"
        if callable(step):
            step = step(self)
            step = await step if inspect.isawaitable(step) else step
        if isinstance(step, Exception):
            raise step
        for index, part in enumerate(step if isinstance(step, list) else [step]):
            if isinstance(part, str):
                for word in part.splitlines(keepends=True) or [""]:
                    yield word
            else:
                yield {index: DeltaToolCall(part[0], json.dumps(part[1]))}


async def talk(session, *messages):
    """Sends the messages, runs the session, and gives its log."""
    for message in messages:
        session.send(message)
    return [event async for event in session.run()]


def kinds(log):
    return [event.kind for event in log]


def only(log, kind):
    return [event for event in log if event.kind == kind]

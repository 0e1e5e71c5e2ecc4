"""Single model calls outside any conversation, such as for a title or a summary."""

from __future__ import annotations

from collections.abc import Callable

import pydantic_ai
from pydantic_ai.capabilities import Instrumentation
from pydantic_ai.models import Model
from pydantic_ai.models.function import FunctionModel
from pydantic_ai.models.instrumented import InstrumentationSettings
from pydantic_ai.models.wrapper import WrapperModel

from .models.requests import retries

# Its banner goes to the user's terminal, and starts a daily check for updates.
pydantic_ai.BANNER_ENABLED = False


def streams(model: Model) -> bool:
    while isinstance(model, WrapperModel):
        model = model.wrapped
    if isinstance(model, FunctionModel):
        return model.stream_function is not None
    return type(model).request_stream is not Model.request_stream


class Completer:
    """Asks a model one question. Its traces hold the text only if `trace_content`.

    `hide` is applied to the question and the answer.
    """

    def __init__(
        self, trace_content: bool = False, hide: Callable[[str], str] = str
    ) -> None:
        self._hide = hide
        # Each makes a meter, which OpenTelemetry's default provider keeps for good.
        self._settings = InstrumentationSettings(
            include_content=trace_content, include_binary_content=trace_content
        )

    def tracing(self) -> Instrumentation:
        return Instrumentation(self._settings)

    async def ask(
        self, model: Model, purpose: str, instructions: str, text: str, max_tokens: int
    ) -> str:
        """The model's answer. `purpose` names the span. Any failure is raised."""
        instructions, text = self._hide(instructions), self._hide(text)
        agent = pydantic_ai.Agent(
            model,
            name=purpose,
            instructions=instructions,
            model_settings={"max_tokens": max_tokens},
            capabilities=[self.tracing(), retries()],
            retries=0,
        )
        if not streams(model):
            return self._hide((await agent.run(text)).output)
        async with agent.run_stream(text) as stream:
            return self._hide(await stream.get_output())

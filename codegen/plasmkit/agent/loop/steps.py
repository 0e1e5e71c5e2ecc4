"""Runs a turn's steps, each a model request and its tool calls, from where it left off."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace
from typing import Any

import pydantic_ai
from pydantic import ValidationError
from pydantic_ai import DeferredToolRequests, RunContext, UsageLimits, messages
from pydantic_ai.agent import AgentRun, CallToolsNode, ModelRequestNode
from pydantic_ai.capabilities import AbstractCapability
from pydantic_ai.messages import ModelRequest, ModelResponse, ToolReturnPart
from pydantic_ai.models import Model, ModelRequestContext

from .. import events
from ..completion import streams
from ..context.builder import ContextBuilder
from ..models.requests import retries, with_caching
from ..models.tool_definitions import ToolTranslator
from ..runtime_state import Profile
from ..session_state import Outcome, Turn
from . import record
from .dispatch import MAX_RETRIES, Dispatcher, format_call, result_event
from .event_sinks import EventSinks
from .record import sanitize_response, sanitize_text
from .redaction import Redaction, RevealingModel, StreamRedaction

_ENDINGS: dict[str | None, Outcome] = {"length": "length", "content_filter": "filtered"}


class _Resend(Exception):
    """The provider refused a request, which can now be built another way."""


@dataclass
class _RequestHooks(AbstractCapability[Any]):
    """Adds the earlier turns to each request, and sanitizes each response."""

    fill: Callable[[ModelRequestContext], Awaitable[ModelRequestContext]]
    tools: Dispatcher
    redaction: Redaction
    adapt: Callable[[Model, Exception], bool]
    names: ToolTranslator = field(default_factory=ToolTranslator)

    async def before_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        parameters = request_context.model_request_parameters
        self.names = ToolTranslator(parameters.function_tools)
        parameters = replace(parameters, function_tools=self.names.definitions)
        request = await self.fill(
            replace(request_context, model_request_parameters=parameters)
        )
        return replace(request, messages=self.names.outgoing(request.messages))

    async def on_model_request_error(
        self,
        ctx: RunContext[Any],
        *,
        request_context: ModelRequestContext,
        error: Exception,
    ) -> ModelResponse:
        if self.adapt(request_context.model, error):
            raise _Resend from error
        raise error

    async def after_model_request(
        self,
        ctx: RunContext[Any],
        *,
        request_context: ModelRequestContext,
        response: ModelResponse,
    ) -> ModelResponse:
        hidden = self.redaction.hide_in_response(self.names.incoming(response))
        return sanitize_response(hidden, self.redaction.secrets.hide)

    async def wrap_tool_validate(
        self,
        ctx: RunContext[Any],
        *,
        call: messages.ToolCallPart,
        tool_def: pydantic_ai.ToolDefinition,
        args: Any,
        handler: Callable[[Any], Awaitable[dict[str, Any]]],
    ) -> dict[str, Any]:
        try:
            return await handler(self.tools.arguments(call, args))
        except (ValidationError, pydantic_ai.ModelRetry):
            raise
        except Exception as error:  # From a validator of the tool's argument types.
            text = self.tools.failure(call.tool_name, error)
            raise pydantic_ai.ModelRetry(text) from error


class StepRunner:
    def __init__(
        self,
        profile: Profile,
        turn: Turn,
        sinks: EventSinks,
        builder: ContextBuilder,
        redaction: Redaction,
    ) -> None:
        self._profile, self._turn = profile, turn
        self._sinks, self._builder = sinks, builder
        self._said: list[str] = []
        self._responding = False
        self._hide = profile.shared.secrets.hide
        self._redaction, self._stream = redaction, StreamRedaction(redaction.secrets)

    async def take(
        self, model: Model, tools: Dispatcher, prompt: Callable[[], Awaitable[str]]
    ) -> Outcome | None:
        """Runs steps until the turn ends. Returns None if a call waits for approval."""
        profile, turn = self._profile, self._turn
        if isinstance(last := turn.messages[-1], ModelResponse) and record.is_final(
            last
        ):
            return _outcome(last)
        settings = (profile.settings or {}).copy()
        if (most := profile.definition.max_output_tokens) is not None:
            settings["max_tokens"] = most
        secrets = profile.shared.secrets
        agent: pydantic_ai.Agent[None, Any] = pydantic_ai.Agent(
            RevealingModel(model, secrets) if secrets.reversible else model,
            name=profile.definition.name,
            # As text, the system prompt is cached for all of the agent's sessions.
            instructions=[
                self._redaction.hide_in_text(profile.definition.system_prompt),
                prompt,
            ],
            model_settings=with_caching(model, settings),
            output_type=[str, DeferredToolRequests],
            toolsets=[tools],
            retries=MAX_RETRIES,
            capabilities=[
                _RequestHooks(self._build_request, tools, self._redaction, self._adapt),
                retries(),
                profile.shared.completer.tracing(),
            ],
        )
        unlimited = UsageLimits(request_limit=None)
        try:
            while True:
                with contextlib.suppress(_Resend):
                    async with agent.iter(
                        message_history=list(turn.messages), usage_limits=unlimited
                    ) as run:
                        return await self._drive(run, streams(model))
        finally:
            if self._said:  # The reader has seen it, so the model should too.
                said = messages.TextPart(sanitize_text(self._hide("".join(self._said))))
                turn.messages.append(ModelResponse([said]))

    async def _drive(self, run: AgentRun[None, Any], streaming: bool) -> Outcome | None:
        turn, node = self._turn, run.next_node
        while isinstance(
            node, pydantic_ai.agent.UserPromptNode | CallToolsNode | ModelRequestNode
        ):
            if not isinstance(node, ModelRequestNode):
                node = await run.next(node)
                continue
            if record.open_calls(turn):
                await self._on_results(node.request)
            if turn.steps >= self._profile.definition.max_steps:
                return "step-limit"
            if streaming:
                async with node.stream(run.ctx) as stream:
                    async for event in stream:
                        await self._emit(event)
            node = await run.next(node)
            assert isinstance(node, CallToolsNode)
            response = node.model_response
            if not streaming:
                for part in response.parts:
                    await self._emit(messages.PartStartEvent(index=0, part=part))
            await self._show(self._stream.end())
            await self._on_response(response)
            if record.is_final(response):
                return _outcome(response)
        if not record.undecided(turn):
            raise pydantic_ai.UserError(
                "a tool deferred its call, which is not supported"
            )
        return None

    async def _build_request(self, request: ModelRequestContext) -> ModelRequestContext:
        parameters = request.model_request_parameters
        overhead = sum(len(part.content) for part in parameters.instruction_parts or ())
        overhead += sum(
            len(json.dumps([tool.name, tool.description, tool.parameters_json_schema]))
            for tool in parameters.function_tools
        )
        built, thrash = await self._builder.build(request.model, overhead)
        if thrash is not None:
            await self._sinks.emit(events.ContextThrash(self._turn.id, thrash))
        *earlier, last = built
        own = request.messages[-1]
        if isinstance(last, ModelRequest) and isinstance(own, ModelRequest):
            last = replace(last, instructions=own.instructions)
        return replace(request, messages=[*earlier, last])

    def _adapt(self, model: Model, error: Exception) -> bool:
        return not self._responding and self._builder.adapt(model, error)

    async def _emit(self, event: object) -> None:
        self._responding = True
        part = getattr(event, "delta", None)
        if isinstance(event, messages.PartStartEvent):
            part = event.part
        match part:
            case messages.TextPart(content=text) | messages.TextPartDelta(
                content_delta=text
            ) if text:
                await self._show(self._stream.add("text", text))
            case messages.ThinkingPart(content=thought) | messages.ThinkingPartDelta(
                content_delta=thought
            ) if thought:
                await self._show(self._stream.add("thought", thought))

    async def _show(self, pieces: list[tuple[str, str]]) -> None:
        for kind, piece in pieces:
            if kind == "thought":
                await self._sinks.emit(events.Reasoning(self._turn.id, piece))
            else:
                self._said.append(piece)
                await self._sinks.emit(
                    events.TextDelta(self._turn.id, sanitize_text(piece))
                )

    async def _on_response(self, response: ModelResponse) -> None:
        turn = self._turn
        self._said.clear()
        self._responding = False
        self._builder.accepted()
        turn.steps += 1
        turn.input_tokens += response.usage.input_tokens
        turn.output_tokens += response.usage.output_tokens
        turn.cached_tokens += response.usage.cache_read_tokens
        calls = response.tool_calls
        if calls or (response.text or "").strip():  # Providers refuse an empty one.
            turn.messages.append(response)
        if record.is_final(response):
            return await self._on_step_end(response)
        # Saved before any tool runs: whoever resumes must make these same calls.
        await self._sinks.checkpoint()
        for call in calls:
            id, name = call.tool_call_id, call.tool_name
            event = events.ToolCall(
                turn.id, format_call(call), id, name, call.args_as_dict()
            )
            await self._sinks.emit(event)

    async def _on_results(self, request: ModelRequest) -> None:
        turn = self._turn
        response, told = turn.messages[-1], set(turn.results)
        assert isinstance(response, ModelResponse)
        calls = {call.tool_call_id: call for call in response.tool_calls}
        # An error about wrong arguments may quote the secrets that they were given.
        parts = [
            (
                part
                if getattr(part, "tool_call_id", None) in told
                else self._redaction.hide_in_part(part)
            )
            for part in request.parts
        ]
        record.add_results(turn, ModelRequest(parts))
        for part in parts:
            # An unknown tool or wrong arguments never reached the dispatcher.
            if (
                isinstance(part, ToolReturnPart)
                and part.tool_call_id in calls.keys() - told
            ):
                await self._sinks.emit(
                    result_event(turn, calls[part.tool_call_id], part)
                )
        await self._on_step_end(response)

    async def _on_step_end(self, response: ModelResponse) -> None:
        tools = tuple(call.tool_name for call in response.tool_calls)
        reason = response.finish_reason or ("tool_call" if tools else "stop")
        event = events.StepFinish(self._turn.id, response.text or "", tools, reason)
        await self._sinks.emit(event)


def _outcome(response: ModelResponse) -> Outcome:
    if response.finish_reason == "error":
        raise pydantic_ai.UnexpectedModelBehavior(
            "the provider ended its response with an error"
        )
    if response.finish_reason in _ENDINGS:
        return _ENDINGS[response.finish_reason]
    if not (response.text or "").strip():
        return "empty"
    return "ok" if response.finish_reason in (None, "stop") else "unknown"

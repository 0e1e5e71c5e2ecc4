"""From what a user calls tools to toolsets."""

from __future__ import annotations

import inspect
from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

from pydantic_ai import AbstractToolset, FunctionToolset, Tool
from pydantic_ai.exceptions import UserError

from ._errors import AgentError
from ._files.view import Files


@dataclass(frozen=True)
class AgentContext:
    """What a tool factory is given. `files` is the view without the system folder."""

    files: Files


ToolSource: TypeAlias = (
    "Callable[..., Any] | Tool[Any] | AbstractToolset[Any]"
    " | Mapping[str, Callable[..., Any]] | Iterable[ToolSource]"
)


async def toolsets_of(
    sources: ToolSource, context: AgentContext, reserved: Iterable[str]
) -> list[AbstractToolset[Any]]:
    """The functions as one toolset, and then the toolsets that were given."""
    functions, others = FunctionToolset[Any](), []
    taken = set(reserved)

    async def add(source: Any) -> None:
        if isinstance(source, AbstractToolset):
            others.append(source)
        elif isinstance(source, Tool):
            if source.name in taken:
                raise AgentError(f"two tools are called `{source.name}`; rename one")
            taken.add(source.name)
            functions.add_tool(source)
        elif isinstance(source, Mapping):
            await add([_tool(function, name) for name, function in source.items()])
        elif callable(source) and _is_factory(source):
            made = source(context)
            await add(await made if isinstance(made, Awaitable) else made)
        elif callable(source):
            await add(_tool(source, None))
        elif isinstance(source, Iterable) and not isinstance(source, str | bytes):
            for each in source:
                await add(each)
        else:
            kinds = "a function, a Tool, a toolset or a factory of them"
            raise AgentError(f"tools: expected {kinds}, not {type(source).__name__}")

    await add(sources)
    return [functions, *others]


def _tool(function: Callable[..., Any], name: str | None) -> Tool[Any]:
    try:
        return Tool(function, name=name)
    except (UserError, NameError, AttributeError) as error:
        raise AgentError(
            f"tools: {name or function!r} cannot be one: {error}"
        ) from error


def _is_factory(function: Callable[..., Any]) -> bool:
    """A factory's one parameter is an `AgentContext`, or has no type and is named so."""
    parameters = list(inspect.signature(function).parameters.values())
    if len(parameters) != 1:
        return False
    [only] = parameters
    if only.annotation is not only.empty:
        return "AgentContext" in str(only.annotation)
    is_lambda = getattr(function, "__name__", None) == "<lambda>"
    return is_lambda or only.name in ("ctx", "context")

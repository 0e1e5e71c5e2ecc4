"""The `define_*` helpers that a project's modules call. A mistake raises `AgentError`."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, get_args

from ..errors import AgentError
from ..skills import Skill

if TYPE_CHECKING:
    from pydantic_ai.models import Model
    from starlette.requests import Request

    from ..toolsets import ToolSource
    from .agent import HandlerContext

EventName: TypeAlias = Literal[
    "agent:start", "agent:step", "plan:commit", "run:complete"
]

_METHODS = ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS")
_NUMBERS = {
    "temperature": (int, float),
    "max_output_tokens": (int,),
    "top_p": (int, float),
    "top_k": (int,),
}


@dataclass(frozen=True, kw_only=True)
class AgentDefinition:
    """Made by `define_agent`. The mappings' keys are in snake_case."""

    model: str | Model | None
    description: str
    model_options: Mapping[str, Any]
    compaction: Mapping[str, Any]
    experimental: Mapping[str, Any]
    max_steps: int
    confirm_writes: bool
    symbols: bool = False
    providers: Sequence[Any]
    tools: ToolSource
    mcp_servers: Mapping[str, Mapping[str, Any]] | None


@dataclass(frozen=True)
class Route:
    """`path` may hold `{parameters}`. A `public` route needs no bearer token."""

    method: str
    path: str
    handler: Callable[[Request, HandlerContext], object]
    public: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "method", str(self.method).upper())
        _expect(self.method in _METHODS, "method", _one_of(_METHODS), self.method)
        _expect(type(self.public) is bool, "public", "True or False", self.public)
        _check_route_path(self.path)
        _check_handler(self.handler, "request", "ctx")


@dataclass(frozen=True)
class HookEvent:
    name: EventName
    data: Mapping[str, Any]


@dataclass(frozen=True)
class ChannelDefinition:
    name: str
    routes: tuple[Route, ...]


@dataclass(frozen=True)
class ScheduleDefinition:
    name: str
    cron: str
    handler: Callable[[HandlerContext], object]
    timezone: str


@dataclass(frozen=True)
class HookDefinition:
    name: str
    on: tuple[EventName, ...]
    handler: Callable[[HookEvent, HandlerContext], object]


@dataclass(frozen=True)
class EvalDefinition:
    """An assertion that is empty or None is not made."""

    name: str
    goal: str
    tools_used_any: tuple[str, ...] = ()
    response_includes: str | re.Pattern[str] | None = None
    min_steps: int | None = None


def define_agent(
    model: str | Model | None = None,
    *,
    description: str = "",
    model_options: Mapping[str, float] | None = None,
    compaction: Mapping[str, Any] | None = None,
    experimental: Mapping[str, Any] | None = None,
    max_steps: int = 20,
    confirm_writes: bool = False,
    symbols: bool = False,
    providers: Sequence[Any] = (),
    tools: ToolSource = (),
    mcp_servers: Mapping[str, Mapping[str, Any]] | None = None,
) -> AgentDefinition:
    """The agent of an `agent.py`. `PLASM_AGENT_MODEL` overrides a model's name."""
    _check_model("model", model)
    _expect(isinstance(description, str), "description", "text", description)
    _check_count("max_steps", max_steps)
    is_flag = type(confirm_writes) is bool
    _expect(is_flag, "confirm_writes", "True or False", confirm_writes)
    _expect(type(symbols) is bool, "symbols", "True or False", symbols)
    options = _as_options("model_options", model_options, _NUMBERS)
    for key, value in options.items():
        _expect(type(value) in _NUMBERS[key], key, "a number", value)
    _check_count("max_output_tokens", options.get("max_output_tokens", 1))
    window = _as_options("compaction", compaction, ("threshold_percent", "model"))
    _check_model("compaction's model", window.get("model"))
    share = window.get("threshold_percent", 1)
    is_share = type(share) in (int, float) and 0 < share <= 100
    _expect(is_share, "threshold_percent", "above 0 and at most 100", share)
    trials = _as_options("experimental", experimental, ("skills",))
    mode = trials.get("skills", True)
    _expect(mode in (True, False, "inline"), "skills", 'True, False or "inline"', mode)
    return AgentDefinition(
        model=model,
        description=description,
        model_options=options,
        compaction=window,
        experimental=trials,
        max_steps=max_steps,
        confirm_writes=confirm_writes,
        symbols=symbols,
        providers=_as_tuple("providers", providers),
        tools=tools,
        mcp_servers=mcp_servers,
    )


def define_skill(*, name: str, body: str, description: str = "") -> Skill:
    """Instructions that the model reads when `description` fits its task."""
    _expect(isinstance(description, str), "description", "text", description)
    return Skill(_check_text("name", name), description, _check_text("body", body))


def define_channel(
    *, name: str, routes: Iterable[Route | Mapping[str, Any]]
) -> ChannelDefinition:
    """HTTP routes. A handler returns a `Response`, or anything that can be JSON."""
    made = tuple(map(_route, _as_tuple("routes", routes)))
    if not made:
        raise AgentError("a channel needs at least one route")
    return ChannelDefinition(_check_text("name", name), made)


def define_schedule(
    *,
    name: str,
    cron: str,
    handler: Callable[[HandlerContext], object],
    timezone: str = "UTC",
) -> ScheduleDefinition:
    """A handler that runs by the clock. Of six cron fields, the first is seconds."""
    fits = re.fullmatch(r"\w[\w .:-]*", _check_text("name", name))
    _expect(bool(fits), "name", "letters, digits, spaces and _.:-", name)
    _check_cron(cron)
    _check_timezone(timezone)
    _check_handler(handler, "ctx")
    return ScheduleDefinition(name, " ".join(cron.split()), handler, timezone)


def define_hook(
    *,
    name: str,
    on: EventName | Iterable[EventName],
    handler: Callable[[HookEvent, HandlerContext], object],
) -> HookDefinition:
    """A handler that a turn waits for. If it raises, that is only logged."""
    events = (on,) if isinstance(on, str) else _as_tuple("on", on)
    known = get_args(EventName)
    for event in events or [on]:
        _expect(event in known, "on", _one_of(known), event)
    _check_handler(handler, "event", "ctx")
    return HookDefinition(_check_text("name", name), events, handler)


def define_eval(
    *, name: str, goal: str, assert_: Mapping[str, Any] | None = None
) -> EvalDefinition:
    """A goal for the agent, and what must be true of the turn that it takes."""
    keys = "tools_used_any", "response_includes", "min_steps"
    given = _as_options("assert_", assert_, keys)
    tools, includes, steps = map(given.get, keys)
    tools = [tools] if isinstance(tools, str) else tools or ()
    is_text = isinstance(includes, str | re.Pattern | None)
    _expect(is_text, "response_includes", "text or a compiled pattern", includes)
    is_count = steps is None or (type(steps) is int and steps >= 0)
    _expect(is_count, "min_steps", "a whole number", steps)
    return EvalDefinition(
        _check_text("name", name),
        _check_text("goal", goal),
        tuple(_check_text("a tool", t) for t in _as_tuple(keys[0], tools)),
        includes,
        steps,
    )


def _route(given: Route | Mapping[str, Any]) -> Route:
    if isinstance(given, Route):
        return given
    needed = "method", "path", "handler"
    fields = _as_options("a route", given, (*needed, "public"))
    if missing := [key for key in needed if key not in fields]:
        raise AgentError(f"a route needs a `{missing[0]}`")
    return Route(**fields)


_RESERVED = ("plasm", "operator", "internal")


def _expect(holds: bool, name: str, wanted: str, value: object) -> None:
    if not holds:
        raise AgentError(f"{name} must be {wanted}, not {value!r:.80}")


def _one_of(choices: Iterable[str]) -> str:
    return f"one of {', '.join(choices)}"


def _check_text(name: str, value: str) -> str:
    _expect(isinstance(value, str) and bool(value.strip()), name, "some text", value)
    return value


def _check_count(name: str, value: int) -> None:
    _expect(type(value) is int and value > 0, name, "a whole number above 0", value)


def _as_tuple(name: str, value: Any) -> tuple[Any, ...]:
    is_list = isinstance(value, Iterable) and not isinstance(value, str | Mapping)
    _expect(is_list, name, "a list", value)
    return tuple(value)


def _as_options(name: str, value: Any, known: Collection[str]) -> dict[str, Any]:
    """The entries that are not None, with camelCase keys put in snake_case."""
    _expect(isinstance(value, Mapping | None), name, "a dict", value)
    found = {}
    for key, entry in (value or {}).items():
        snake = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", str(key)).lower()
        _expect(snake in known, f"a key of {name}", _one_of(known), key)
        if entry is not None:
            found[snake] = entry
    return found


def _check_model(name: str, value: Any) -> None:
    if isinstance(value, str):
        _check_text(name, value)
    elif value is not None:
        from pydantic_ai.models import Model

        _expect(isinstance(value, Model), name, "`provider/name` or a model", value)


def _check_handler(value: Any, *parameters: str) -> None:
    _expect(callable(value), "handler", "a function", value)
    try:
        inspect.signature(value).bind(*parameters)
    except TypeError:
        raise AgentError(f"the handler must take ({', '.join(parameters)})") from None
    except ValueError:
        pass  # Some built-in functions have no signature.


def _check_route_path(path: str) -> None:
    from starlette.routing import compile_path

    if not isinstance(path, str) or not path.startswith("/"):
        raise AgentError(f"the path {path!r} must start with /")
    if (first := path.split("/")[1]) in _RESERVED:
        raise AgentError(f"the path {path!r} is under /{first}, which the server uses")
    if re.search(r"[?#]", path):
        raise AgentError(f"the path {path!r} must not have a query or a fragment")
    if found := re.search(r"/:(\w+)", path):
        raise AgentError(f"in the path {path!r}, write :{found[1]} as {{{found[1]}}}")
    try:
        compile_path(path)
    except (AssertionError, ValueError) as error:
        raise AgentError(f"the path {path!r}: {error}") from None


def _check_cron(expression: str) -> None:
    from croniter import CroniterBadDateError, croniter

    _check_text("cron", expression)
    try:
        croniter(expression, datetime.now(UTC), second_at_beginning=True).get_next()
    except CroniterBadDateError:
        raise AgentError(f"the cron expression {expression!r} never fires") from None
    except ValueError as error:
        raise AgentError(f"{expression!r} is not a cron expression: {error}") from None


def _check_timezone(name: str) -> None:
    from zoneinfo import ZoneInfo

    try:
        if _check_text("timezone", name) != "UTC":
            ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        _expect(False, "timezone", "a name such as Europe/Paris", name)

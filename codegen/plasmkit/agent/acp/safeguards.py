"""Makes a project's redactors and policies hold inside its agents.

A plug sees only protocol messages. But a tool's result goes to the model and the database
without being one, and an agent asks for no permission that it does not need.
"""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any

from pydantic_ai.messages import ToolCallPart

from ...plugs import Context, Message, Next, Outcome, define_plug
from ...plugs.builtin import policy, redactor
from ...plugs.config import BUILT_IN, PlugConfig
from ...plugs.plug import ConfiguredPlug
from ...runtime.http.redaction import MASK
from ...runtime.secret_search import SecretFinder
from ...tools.redaction import KnownSecrets
from ..runtime_state import Approver, RuntimeState, TurnMiddleware
from . import messages

_REFS = r"\b(?:l_[\w-]{22}(?![\w-])|pr[0-9a-f]{16}\b)"
"""The catalog tools' session refs and run ids, which a pattern for random text could match."""


def install(
    config: PlugConfig, plugs: TurnMiddleware, team: list[RuntimeState]
) -> None:
    """Puts every turn and tool call of these runtimes under the plugs."""
    found = finders(config)
    for shared in team:
        shared.plugs = plugs
        shared.must_ask = partial(_must_ask, config, shared.secrets)
        shared.secrets.add_finders(found)
        shared.keep_secret(())
        for profile in shared.profiles.values():  # These are saved with each session.
            own, hide = profile.definition, shared.secrets.hide
            own.system_prompt = hide(own.system_prompt)
            own.description = hide(own.description)


def finders(config: PlugConfig) -> list[SecretFinder]:
    """For what the redactors hide inside the agent. Each leaves a mark, so that a value
    with something hidden can be told from a real one."""
    return [
        each.inner_finder(each.replacement.strip() or MASK, _REFS)
        for each in config.inputs(redactor.Inputs)
    ]


def _must_ask(
    config: PlugConfig, secrets: KnownSecrets, call: ToolCallPart, writes: bool
) -> Approver | None:
    facts = secrets.reveal_in(messages.describe_call(call, writes))
    answers = {each.answer_unasked(facts) for each in config.inputs(policy.Inputs)}
    if answers - {"allow"}:
        return "denied" if "deny" in answers else "person"
    has_others = any(each.plug.name not in BUILT_IN for each in config.entries)
    return "plugs" if writes and has_others else None


@define_plug(name="plasmkit")
async def _allow_optional(ctx: Context[Any], message: Message, next: Next) -> Outcome:
    asks = message.method == "session/request_permission"
    if asks and messages.is_optional(message.params):
        return messages.ALLOWED
    return await next(message)


def for_editor(config: PlugConfig) -> PlugConfig:
    """With a last plug that spares the editor the questions that were only for the plugs."""
    last = ConfiguredPlug(_allow_optional, _allow_optional.inputs())
    return (
        replace(config, entries=[last, *config.entries]) if config.entries else config
    )

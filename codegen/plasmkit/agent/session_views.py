"""A session's `inbox`, `tools` and `skills`.

Each is a list of text, copied when it is read from the session. Only the methods defined
here change the session.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from pydantic_ai import FunctionToolset, Tool

from .errors import AgentError
from .loop.dispatch import BUILT_IN, DELEGATE_TOOL
from .runtime_state import Profile
from .session_state import SessionState
from .skills import Skill, active_skills, skill_tool_names
from .toolsets import ToolSource, check_tools


class _Names(list[str]):
    def __reduce__(self) -> tuple[Any, ...]:
        """A copy or a pickle is a plain list, without the session."""
        return list, (list(self),)


class Inbox(_Names):
    """The messages that have not had their turn, oldest first."""

    def __init__(self, state: SessionState) -> None:
        super().__init__(prompt.text for prompt in state.inbox)
        self._state = state

    def drain(self) -> list[str]:
        """Takes every waiting message out of the session, and returns them."""
        taken = [prompt.text for prompt in self._state.inbox]
        self._state.inbox.clear()
        self.clear()
        return taken


class ToolRegistry(_Names):
    """The names of a session's tools: those last offered, and any registered since.

    Until the first step it lacks the tools of toolsets that list theirs only in a run.
    """

    def __init__(self, profile: Profile, offered: list[str], removed: set[str]) -> None:
        self._profile, self._offered, self._removed = profile, offered, removed
        super().__init__(self._names())

    def register(self, *tools: ToolSource) -> None:
        """Gives this session more tools, whatever its agent's `tools` list says.

        They are functions, mappings of names to them, or `Tool`s, and are not saved.
        """
        if not self._profile.shared.running:  # Until then, taken names are unknown.
            raise AgentError("the runtime is not open: use `async with`, or `build()`")
        own = self._profile.session_tools
        taken = {*BUILT_IN, *own.tools, *self._shared_names()}
        checked: list[Tool[Any]] = []
        for tool in check_tools(tools):
            if not isinstance(tool, Tool):
                raise AgentError("give toolsets and factories to the runtime's `tools`")
            if tool.name in taken:
                raise AgentError(f"two tools are called `{tool.name}`; rename one")
            checked.append(tool)
        for tool in checked:
            own.add_tool(tool)
            self._removed.discard(tool.name)
        self[:] = self._names()

    def unregister(self, name: str) -> None:
        """Removes a tool that `register` added."""
        if self._profile.session_tools.tools.pop(name, None) is None:
            raise AgentError(f"no tool called `{name}` is registered on this session")
        self._removed.add(name)
        self[:] = self._names()

    def _names(self) -> list[str]:
        profile = self._profile
        names = [name for name in self._offered if name not in self._removed]
        if not names:
            names = ["list_tools"]
            if profile.skills():
                names += skill_tool_names(profile.shared.skill_mode)
            if profile.sub_agents():
                names.append(DELEGATE_TOOL)
            names += filter(profile.allows_tool, self._shared_names())
        return list(dict.fromkeys([*names, *profile.session_tools.tools]))

    def _shared_names(self) -> Iterable[str]:
        shared = self._profile.shared
        if shared.toolbox is not None:
            yield from (tool.name for tool in shared.toolbox.definitions)
        for toolset in shared.toolsets:
            if isinstance(toolset, FunctionToolset):
                yield from toolset.tools
        for server in shared.mcp.status().values():
            yield from server.tools


class SkillsModel(_Names):
    """The names of the skills whose instructions are in the system prompt."""

    def __init__(self, profile: Profile, state: SessionState) -> None:
        self._profile, self._state = profile, state
        super().__init__(self._active())

    @property
    def available(self) -> list[Skill]:
        """The skills that the agent may use."""
        return self._profile.skills()

    def activate(self, *names: str) -> None:
        """Adds skills to the active ones, until the model's next `use_skills`."""
        self._check(names)
        self._set([*self._active(), *names])

    def deactivate(self, *names: str) -> None:
        self._check(names)
        self._set(name for name in self._active() if name not in names)

    def _active(self) -> list[str]:
        names = [skill.name for skill in self.available]
        return active_skills(names, self._state, self._profile.shared.skill_mode)

    def _set(self, names: Iterable[str]) -> None:
        self._state.active_skills = list(dict.fromkeys(names))
        self[:] = self._active()

    def _check(self, names: Iterable[str]) -> None:
        if self._profile.shared.skill_mode != "select":
            raise AgentError('skills are activated only with skill_mode="select"')
        known = [skill.name for skill in self.available]
        for name in names:
            if name not in known:
                raise AgentError(
                    f"the agent `{self._profile.definition.name}` has no skill called"
                    f" `{name}`; it has {', '.join(known) or 'none'}"
                )

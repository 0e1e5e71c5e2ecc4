"""Skills: instructions that a model is given when they suit its task.

This module reads them from Markdown, and has the tools by which a model activates them.
"""

from __future__ import annotations

import re
from collections.abc import Awaitable, Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from ..values.documents import plain_loads
from .errors import AgentError, ErrorContext, Report, error_text
from .files.view import Files
from .front_matter import load_documents, parse_document

if TYPE_CHECKING:
    from pydantic_ai import Tool

    from .session_state import SessionState


@dataclass(frozen=True)
class Skill:
    """Instructions for one kind of task. A model chooses by `description`, and then is
    given `body`. `metadata` is for the application, and no model sees it."""

    name: str
    description: str = ""
    body: str = ""
    metadata: Mapping[str, Any] = field(default_factory=dict, hash=False)


_HEADING = re.compile(r"#{1,6}\s+(.+)")


def parse_skill(text: str, default_name: str | None = None) -> Skill:
    """Front matter must have `name` and `description`; its other keys are metadata.

    Without it the name is the first heading, or else `default_name`, and the description
    is the first line of text. Raises `AgentError`.
    """
    fields, body = parse_document(text)
    if fields is None:
        return _plain(body, default_name)
    return Skill(_take(fields, "name"), _take(fields, "description"), body, fields)


def load_skills(system: Files, report: Report) -> list[Skill]:
    """Those in `/skills/*.md` and `/skills/*/SKILL.md`. Bad files are reported."""
    return load_documents(system, "skill", parse_skill, report, nested="SKILL.md")


def _take(fields: dict[str, Any], key: str) -> str:
    value = fields.pop(key, "")
    if not isinstance(value, str):
        raise AgentError(f"`{key}` must be text")
    if not value.strip():
        raise AgentError(f"the front matter needs a `{key}`")
    return " ".join(value.split())


def _plain(body: str, default_name: str | None) -> Skill:
    if not body:
        raise AgentError("it is empty")
    if re.match(r"name\s*[=:]|\+\+\+", body):
        raise AgentError("the front matter must be between two `---` lines")
    name, description, in_code = "", "", False
    for line in map(str.strip, body.split("\n")):
        if line.startswith(("```", "~~~")):
            in_code = not in_code
        elif in_code:
            continue
        elif heading := _HEADING.fullmatch(line):
            name = name or heading[1]
        elif re.search(r"\w", line):
            description = description or line
    name = name or default_name or ""
    if not name:
        raise AgentError("a skill needs a name: give it front matter or a heading")
    return Skill(name, description, body)


# The start of a task says what kind it is; the rest is usually pasted material.
_TASK_CHARACTERS = 4000

_CHOOSE = (
    "Choose the skills that help with the user's task. Do not do the task. Answer with"
    " only a JSON array of their names, or [] if none helps. The skills are:"
)
_HOW = {
    "select": "When the task changes, call use_skills to get the instructions for it.",
    "index": "Before a task that one of these covers, call read_skill and follow it.",
}


def skill_tool_names(mode: str) -> list[str]:
    """The tools that an agent with skills has."""
    choosing = ["use_skills"] if mode == "select" else []
    return [] if mode == "inline" else ["list_skills", *choosing, "read_skill"]


def active_skills(names: Collection[str], state: SessionState, mode: str) -> list[str]:
    """Those of an agent's skills whose bodies are in the system prompt."""
    if mode == "select":
        return [name for name in state.active_skills if name in names]
    return list(names) if mode == "inline" else []


class SkillSet:
    """The skills that one session may use, and the tools that list and activate them."""

    def __init__(
        self,
        skills: Sequence[Skill],
        state: SessionState,
        mode: Literal["select", "index", "inline"],
        ask: Callable[[str, str], Awaitable[str]],
        report: Report,
    ) -> None:
        self._skills = {skill.name: skill for skill in skills}
        self._state = state
        self._mode = mode
        self._ask = ask
        self._report = report

    def tools(self) -> list[Tool[Any]]:
        from pydantic_ai import Tool  # Slow to import, and defining a skill needs none.

        names = skill_tool_names(self._mode) if self._skills else []
        return [Tool(getattr(self, name)) for name in names]

    def prompt(self) -> str:
        """The skills' part of the system prompt; empty if there are none."""
        if not self._skills:
            return ""
        parts = ["# Skills"]
        if self._mode != "inline":
            parts += [self._index(), _HOW[self._mode]]
        for name in self._active():
            parts.append(f"## Skill: {name}\n\n{self._skills[name].body}")
        return "\n\n".join(parts)

    async def open(self, first_message: str) -> None:
        """Chooses the skills for a new conversation, unless the application has.

        A failure is only reported.
        """
        if self._skills and self._mode == "select" and not self._active():
            await self.use_skills(first_message)

    async def list_skills(self) -> list[dict[str, Any]]:
        """List the skills, and whether each is active."""
        active = self._active()
        return [
            {"name": name, "description": skill.description, "active": name in active}
            for name, skill in self._skills.items()
        ]

    async def use_skills(self, prompt: str) -> dict[str, Any]:
        """Activate the skills that suit a task, in place of those now active. Their
        instructions join the system prompt.

        Args:
            prompt: The task, in a sentence or two.
        """
        try:
            instructions = f"{_CHOOSE}\n\n{self._index()}"
            answer = await self._ask(instructions, prompt[:_TASK_CHARACTERS])
        except Exception as error:
            failure = AgentError(f"skills could not be chosen: {error_text(error)}")
            failure.__cause__ = error
            self._report(failure, ErrorContext("skill", session_id=self._state.id))
            problem = "Skills could not be chosen. Use read_skill."
            return {"error": problem, "active": self._active()}
        self._state.active_skills = self._known(_names_in(answer))
        return {"active": self._active()}

    async def read_skill(self, name: str) -> str | dict[str, str]:
        """Read a skill's instructions.

        Args:
            name: The skill's name, as listed.
        """
        if known := self._known([name]):
            return self._skills[known[0]].body
        return {"error": f"No such skill. There are: {', '.join(self._skills)}."}

    def _index(self) -> str:
        return "\n".join(
            f"- {name}: {' '.join(skill.description.split())}".removesuffix(": ")
            for name, skill in self._skills.items()
        )

    def _active(self) -> list[str]:
        return active_skills(self._skills, self._state, self._mode)

    def _known(self, names: Iterable[str]) -> list[str]:
        spellings = {name.casefold(): name for name in self._skills}
        found = (
            name if name in self._skills else spellings.get(name.strip().casefold())
            for name in names
        )
        return list(dict.fromkeys(name for name in found if name))


def _names_in(answer: str) -> list[str]:
    """The last JSON array, since a model may think aloud first; or else a plain list."""
    for array in reversed(re.findall(r"\[[^\[\]]*\]", answer)):
        with suppress(ValueError, RecursionError):
            return [str(name) for name in plain_loads(array)]
    return [item.strip(" \t\r-*`'\".") for item in re.split(r"[,\n\[\]]", answer)]

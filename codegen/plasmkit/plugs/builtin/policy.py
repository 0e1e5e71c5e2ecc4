"""Answers an agent's requests for permission by rule."""

from __future__ import annotations

import os
import posixpath
import re
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, BeforeValidator, field_validator

from ..plug import Context, Message, Next, Outcome, define_plug

_T = TypeVar("_T")
_OneOrMore = Annotated[
    list[_T], BeforeValidator(lambda v: v if isinstance(v, list) else [v])
]
_Answer = Literal["allow", "deny", "ask"]
_Kind = Literal[
    "read",
    "edit",
    "delete",
    "move",
    "search",
    "execute",
    "think",
    "fetch",
    "switch_mode",
    "other",
]
_HARMLESS = ("read", "search", "think")
_FACTS = ("kind", "name", "title", "locations")
# An agent would remember `allow_always`, and so stop asking about calls that no rule allows.
_OPTIONS = {"allow": ["allow_once"], "deny": ["reject_once", "reject_always"]}
_SHELL = re.compile(r"[;&|<>`\n\r]|\$\(")
"""What lets one command line run a second command, or write to a file."""


class Rule(BaseModel):
    """It fits a call if each condition that it has does."""

    answer: _Answer
    kind: _OneOrMore[_Kind] | None = None
    tool: _OneOrMore[str] | None = None
    title: _OneOrMore[str] | None = None
    path: _OneOrMore[str] | None = None

    @field_validator("kind", "tool", "title", "path", mode="before")
    @classmethod
    def _has_a_value(cls, given: object) -> object:
        """A blank would otherwise make the rule fit every call, or none."""
        if given in (None, "", []):
            raise ValueError("this condition has no value; give it one, or remove it")
        return given

    @field_validator("path")
    @classmethod
    def _written_as_paths_are(cls, patterns: list[str]) -> list[str]:
        written = [_normal(os.path.expanduser(each)) for each in patterns]
        return [*written, *map(_real, written)]

    def fits(self, call: dict[str, Any], cwd: str) -> bool:
        places = [*_listed(call.get("locations")), *call.get("diffs", ())]
        allows = self.answer == "allow"
        paths = [path for each in places for path in _paths(each, cwd, not allows)]
        # To be allowed, a call must stay within the paths; to be stopped, only touch one.
        enough = all if allows else any
        return (
            (self.kind is None or call.get("kind", "other") in self.kind)
            and _matches(call.get("name"), self.tool)
            and self._fits_title(call)
            and enough(_matches(path, self.path) for path in paths or [None])
        )

    def _fits_title(self, call: dict[str, Any]) -> bool:
        """A title may be a command line, in which `git *` must not cover `git log; rm x`."""
        title = call.get("title")
        if self.title is None or not isinstance(title, str):
            return self.title is None
        if self.answer != "allow":
            commands = [title, *(each.strip() for each in _SHELL.split(title))]
            return any(_matches(each, self.title) for each in commands)
        operators = _SHELL.findall(title)
        alike = [each for each in self.title if _SHELL.findall(each) == operators]
        return _matches(title, alike)


class Inputs(BaseModel):
    rules: list[Rule] = []
    default: _Answer = "ask"

    def answer(self, call: dict[str, Any], cwd: str) -> _Answer:
        return next((r.answer for r in self.rules if r.fits(call, cwd)), self.default)

    def answer_unasked(self, call: dict[str, Any]) -> _Answer:
        """The answer for a call that an agent would make without asking.

        One that changes nothing is stopped only by a rule that singles it out.
        """
        cwd = os.getcwd()
        if call["kind"] not in _HARMLESS:
            return self.answer(call, cwd)
        rule = next((rule for rule in self.rules if rule.fits(call, cwd)), None)
        if rule is not None and any((rule.kind, rule.tool, rule.title, rule.path)):
            return rule.answer
        return "allow"

    @cached_property
    def folders(self) -> dict[str | None, str]:
        """Each session's `cwd`. A new session has no `ctx.state` yet to keep it in."""
        return {}


@define_plug(name="policy", inputs=Inputs)
async def plug(ctx: Context[Inputs], message: Message, next: Next) -> Outcome:
    if message.method == "session/update":
        _note(ctx, message.params.get("update"))
    if message.method != "session/request_permission":
        result = await next(message)
        if message.direction == "to_agent" and (cwd := message.params.get("cwd")):
            opened = result.get("sessionId") if isinstance(result, dict) else None
            ctx.inputs.folders[str(opened or ctx.session_id)] = str(cwd)
        return result
    call = _note(ctx, message.params.get("toolCall"))
    cwd = ctx.inputs.folders.get(ctx.session_id) or os.getcwd()
    answer = ctx.inputs.answer(call, cwd)
    if answer == "allow" and not isinstance(message.params.get("toolCall"), dict):
        answer = "ask"  # It describes its call in a way that no rule could check.
    options = [o for o in _listed(message.params.get("options")) if isinstance(o, dict)]
    for kind in _OPTIONS.get(answer, ()):
        for option in options:
            if option.get("kind") == kind:
                ctx.logger.info("%s: a call of kind %s", answer, call.get("kind"))
                chosen = {"outcome": "selected", "optionId": option.get("optionId")}
                return {"outcome": chosen}
    if answer == "deny":
        return {"outcome": {"outcome": "cancelled"}}
    return await next(message)


@plug.on_session_end
def _forget(ctx: Context[Inputs]) -> None:
    ctx.inputs.folders.pop(ctx.session_id, None)


def _note(ctx: Context[Inputs], update: object) -> dict[str, Any]:
    """All that is known of a call. A request may give only what has changed."""
    if not isinstance(update, dict) or "toolCallId" not in update:
        return {}
    id = str(update["toolCallId"])
    known = {} if update.get("sessionUpdate") == "tool_call" else ctx.state.get(id, {})
    call = known | {key: update[key] for key in _FACTS if update.get(key) is not None}
    content = [
        each for each in _listed(update.get("content")) if isinstance(each, dict)
    ]
    if diffs := [{"path": c.get("path")} for c in content if c.get("type") == "diff"]:
        call["diffs"] = diffs
    ctx.state[id] = call
    if update.get("status") in ("completed", "failed"):
        del ctx.state[id]
    return call


def _listed(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def _paths(location: object, cwd: str, as_given: bool) -> list[str | None]:
    """A location made absolute, and where its symbolic links lead."""
    path = location.get("path") if isinstance(location, dict) else None
    if not isinstance(path, str):
        return [None]
    whole = os.path.join(cwd, os.path.expanduser(path.replace("\\", "/")))
    return [_normal(whole), _real(whole), *([_normal(path)] if as_given else [])]


def _real(path: str) -> str:
    try:
        return _normal(os.path.realpath(path)) if os.path.isabs(path) else path
    except ValueError:  # No file has such a name.
        return path


def _normal(path: str) -> str:
    return posixpath.normpath(path.replace("\\", "/")).replace("//", "/")


def _matches(value: object, patterns: list[str] | None) -> bool:
    if patterns is None:
        return True
    return isinstance(value, str) and any(fnmatchcase(value, p) for p in patterns)

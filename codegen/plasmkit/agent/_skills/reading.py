"""From markdown to skills."""

from __future__ import annotations

import re
from typing import Any

from .._documents import load_documents, parse_document
from .._errors import AgentError, Report
from .._files.view import Files
from .skill import Skill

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

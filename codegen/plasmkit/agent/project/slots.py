"""A loaded project as data, and the helpers that find and read its files.

A slot is a folder of one kind of definition, such as `hooks/`. Each `path` is relative to
the project's folder.
"""

from __future__ import annotations

import re
import traceback
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeVar

from ..errors import AgentError, error_text
from ..front_matter import MAX_BYTES, parse_document
from ..skills import Skill
from .definitions import (
    AgentDefinition,
    ChannelDefinition,
    HookDefinition,
    ScheduleDefinition,
)
from .modules import Modules
from .roots import Roots

if TYPE_CHECKING:
    from ...ir.catalog import Catalog
    from ...plugs.config import PlugConfig


class ProjectProblem(NamedTuple):
    """`line` counts from 1. Where it is known, `message` starts with it too."""

    level: Literal["error", "warning"]
    slot: str
    path: str
    message: str
    line: int | None = None

    def __str__(self) -> str:
        if self.line is None:
            return f"{self.path}: {self.message}"
        message = self.message.removeprefix(f"line {self.line}: ")
        return f"{self.path}:{self.line}: {message}"


@dataclass(frozen=True)
class SkillSlot:
    name: str
    path: str
    kind: Literal["markdown", "python"]
    skill: Skill


@dataclass(frozen=True)
class Channel(ChannelDefinition):
    path: str


@dataclass(frozen=True)
class Schedule(ScheduleDefinition):
    path: str


@dataclass(frozen=True)
class Hook(HookDefinition):
    path: str


@dataclass(eq=False)
class AgentSpec:
    """The loaded files of the agent or of a sub-agent. The catalogs are by id.

    `fault` is set if its `agent.py` or instructions have never loaded. It then takes no
    turn.
    """

    name: str
    path: str
    definition: AgentDefinition
    instructions: str
    catalogs: dict[str, Catalog]
    catalog_paths: dict[str, str]
    fault: str | None


class LoadedFile(NamedTuple):
    """What a file last gave, and the code that it needs to go on working.

    It is `kept` if the file is broken now, and this is its last good version.
    """

    value: Any
    modules: Modules | None
    kept: bool = False


@dataclass(eq=False)
class Project(AgentSpec):
    roots: Roots
    skills: list[SkillSlot]
    channels: list[Channel]
    schedules: list[Schedule]
    hooks: list[Hook]
    subagents: list[AgentSpec]
    problems: list[ProjectProblem]
    modules: Modules = field(repr=False)
    files: dict[str, LoadedFile] = field(repr=False)
    plugs: PlugConfig | None = None
    """Not `ok` if the file has never loaded."""


T = TypeVar("T")


class ProjectReader:
    """Collects the problems of one load. `before` is the `files` of the last one."""

    def __init__(self, roots: Roots, before: dict[str, LoadedFile]) -> None:
        self.roots, self.before = roots, before
        self.files: dict[str, LoadedFile] = {}
        self.problems: list[ProjectProblem] = []

    def report(
        self, slot: str, path: Path, message: str, line: int | None = None
    ) -> None:
        text = message if line is None else f"line {line}: {message}"
        self.problems.append(
            ProjectProblem("error", slot, self.roots.relative(path), text, line)
        )

    def warn(self, slot: str, path: Path, message: str) -> None:
        self.problems.append(
            ProjectProblem("warning", slot, self.roots.relative(path), message)
        )

    def attempt(
        self, slot: str, path: Path, read: Callable[[], T], modules: Modules | None
    ) -> T | None:
        """Calls `read`. If that fails, reports it and returns the last good value, if any."""
        try:
            value = read()
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            self.report(slot, path, *explain(self.roots, path, error, modules))
            kept: T | None = self.keep(path)
            return kept
        self.files[self.roots.relative(path)] = LoadedFile(value, modules)
        return value

    def keep(self, path: Path) -> Any:
        """Carries over a file's last good value, and gives it; None if it has none."""
        key = self.roots.relative(path)
        if key not in self.before:
            return None
        self.files[key] = self.before[key]._replace(kept=True)
        return self.files[key].value

    def entries(self, slot: str, folder: Path) -> list[Path]:
        """In order of name, without those that start with `_` or a dot."""
        try:
            return sorted(p for p in folder.iterdir() if p.name[0] not in "_.")
        except FileNotFoundError:
            return []
        except OSError as error:
            self.report(slot, folder, f"cannot read it: {error.strerror}")
            return []


class DuplicateDefinition(AgentError):
    """Something is defined twice. `word` finds the line."""

    def __init__(self, message: str, word: str) -> None:
        super().__init__(message)
        self.word = word


def explain(
    roots: Roots, path: Path, error: BaseException, modules: Modules | None
) -> tuple[str, int | None]:
    """Why a file failed, and at which of its lines if that is known."""
    places = [(f.filename, f.lineno) for f in traceback.extract_tb(error.__traceback__)]
    message = error_text(error)
    if isinstance(error, SyntaxError):
        places.append((error.filename or "", error.lineno))
        message = f"{type(error).__name__}: {error.msg}"
    elif isinstance(error, SystemExit):
        message = f"it called exit({error.code!r}) while loading"
    elif isinstance(error, OSError) and error.filename == str(path):
        message = f"cannot read it: {error.strerror}"
    elif isinstance(error, DuplicateDefinition):
        return message, _line_with(path, error.word)
    if modules is not None:
        message = modules.plain(message)
    if isinstance(error, ImportError) and re.search(r"agent\S*\.generated", message):
        message += "; run `plasmkit build`"
    own = [(f, n) for f, n in places if Path(f).is_relative_to(roots.agent)]
    if own and own[-1][0] != str(path):
        file, number = own[-1]
        message += f" (at {roots.relative(file)}{f':{number}' if number else ''})"
    line = next((n for f, n in reversed(places) if f == str(path)), None)
    if line is None and (said := re.match(r"line (\d+): ", message)):
        return message[said.end() :], int(said[1])
    return message, line


def definitions_in(module: ModuleType, kind: type[T], helper: str) -> list[T]:
    """Those that its names hold, alone or in a list. Raises `AgentError` if none does."""
    found: dict[int, T] = {}
    for name, value in vars(module).items():
        for each in value if isinstance(value, list | tuple) else [value]:
            if isinstance(each, kind) and not name.startswith("_"):
                found[id(each)] = each
    if not found:
        raise AgentError(
            f"it defines nothing: assign the result of {helper}(...) to a name"
            + ("" if helper == "define_agent" else ", or start the file's name with _")
        )
    return list(found.values())


def read_text(path: Path) -> str:
    if path.stat().st_size > MAX_BYTES:
        raise AgentError(f"it is larger than {MAX_BYTES:,} bytes")
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise AgentError("it is not UTF-8 text; save it as UTF-8")
    return text


def markdown_skill(path: Path, default_name: str) -> Skill:
    """Front matter may give `name` and `description`. Its other keys are metadata."""
    fields, body = parse_document(read_text(path))
    fields = fields or {}
    if not body:
        raise AgentError("it is empty")
    opening = body.lstrip().partition("\n")[0]
    heading = re.sub(r"^#{1,6}\s*|\s+#+$", "", opening)[:200]
    name = fields.pop("name", None) or default_name
    description = fields.pop("description", None) or heading
    if not isinstance(name, str) or not isinstance(description, str):
        raise AgentError("`name` and `description` must be text")
    return Skill(name.strip(), " ".join(description.split()), body, fields)


def _line_with(path: Path, word: str) -> int | None:
    try:
        lines = path.read_text(encoding="utf-8", errors="replace").split("\n")
    except OSError:
        return None
    quoted = re.compile(f"[\"']{re.escape(word)}[\"']")
    return max((n for n, x in enumerate(lines, 1) if quoted.search(x)), default=None)


_SHARED = ("skills", "channels", "schedules", "hooks", "subagents")
_OTHER_LANGUAGES = (".ts", ".js", ".mts", ".mjs")
_HIDE = "or start its name with _"


def slot_files(reader: ProjectReader, slot: str) -> Iterator[Path]:
    for path in reader.entries(slot, reader.roots.agent / slot):
        if path.is_dir():
            yield from _inside(reader, slot, path)
        elif path.suffix == ".py" or (slot == "skills" and _is_markdown(path)):
            yield path
        elif path.suffix in _OTHER_LANGUAGES:
            reader.warn(slot, path, f"it is not loaded: write it in Python, {_HIDE}")


def subagent_folders(reader: ProjectReader) -> Iterator[Path]:
    slot = "subagents"
    for folder in reader.entries(slot, reader.roots.agent / slot):
        if folder.is_dir():
            yield folder
            for name in _SHARED:
                if (folder / name).is_dir() and reader.entries(slot, folder / name):
                    advice = f"move what it holds to {reader.roots.agent.name}/{name}"
                    reader.warn(slot, folder / name, f"it is not loaded: {advice}")
        elif folder.suffix == ".py":
            advice = f"move it to subagents/{folder.stem}/agent.py"
            reader.report(slot, folder, f"a sub-agent is a folder: {advice}")


def _inside(reader: ProjectReader, slot: str, folder: Path) -> list[Path]:
    inner = reader.entries(slot, folder) if slot == "skills" else []
    if found := [path for path in inner if path.name.lower() == "skill.md"]:
        return found
    if any(map(_is_markdown, inner)):
        reader.warn(slot, folder, f"it is not loaded: give it a SKILL.md, {_HIDE}")
    elif any(folder.glob("*.py")):
        advice = f"move its modules up into {slot}/, {_HIDE}"
        reader.warn(slot, folder, f"it is not loaded: {advice}")
    return []


def _is_markdown(path: Path) -> bool:
    return path.suffix.lower() == ".md" and path.stem.lower() != "readme"

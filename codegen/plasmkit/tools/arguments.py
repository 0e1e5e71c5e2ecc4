"""Parses the tools' arguments, tolerating the slips that models commonly make."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal, TypeVar

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    ValidationError,
    model_validator,
)

from ..values.documents import plain_loads
from ..values.text import excerpt
from .definitions import ToolError

MAX_SEEDS = 50
_Name = Annotated[str, StringConstraints(strip_whitespace=True, max_length=1000)]
_Text = Annotated[str, StringConstraints(strip_whitespace=True, max_length=100_000)]


def _unquoted(value: object) -> object:
    """Some models send a list as the text of its JSON."""
    try:
        return plain_loads(value) if isinstance(value, str) else value
    except RecursionError:
        return value


class _Arguments(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)
    spellings: ClassVar[Mapping[str, str]] = {}
    """Other names that a model may give an argument."""

    @model_validator(mode="before")
    @classmethod
    def _settle(cls, given: Any) -> Any:
        if not isinstance(given, Mapping):
            return given
        settled: dict[str, Any] = {}
        for spelling, value in given.items():
            # An argument that a model has no use for often comes as null or blank.
            if value is None or (isinstance(value, str) and not value.strip()):
                continue
            name = cls.spellings.get(spelling, spelling)
            first = settled.setdefault(name, value)
            # Only texts are compared, since a list may be too deep for that.
            if first is not value and not (isinstance(value, str) and first == value):
                raise ValueError(f"`{name}` is given twice, with different values")
        return settled


class DiscoverArguments(_Arguments):
    spellings = {"query": "intent"}
    intent: _Text


class Seed(_Arguments):
    spellings = {"entry_id": "api"}
    api: _Name
    entity: _Name


class ContextArguments(_Arguments):
    intent: _Text
    seeds: Annotated[
        list[Seed], Field(max_length=MAX_SEEDS), BeforeValidator(_unquoted)
    ] = []
    ranked_capabilities: Annotated[
        list[_Name], Field(max_length=MAX_SEEDS), BeforeValidator(_unquoted)
    ] = []
    session_mode: Literal["new", "extend"] | None = None
    logical_session_ref: _Name | None = None
    routing_ref: _Name | None = None
    clarify_choice: int | _Name | None = None


class ProgramArguments(_Arguments):
    logical_session_ref: _Name
    program: str
    dry_run: bool = False
    reasoning: _Text | None = None


class RunArguments(_Arguments):
    spellings = {"plan_commit_ref": "run_ref", "page_handle": "run_ref"}
    logical_session_ref: _Name
    run_ref: _Name
    reasoning: _Text | None = None


A = TypeVar("A", bound=_Arguments)


def parse(shape: type[A], arguments: Mapping[str, Any]) -> A:
    try:
        return shape.model_validate(arguments)
    except ValidationError as error:
        problems = []
        for each in error.errors()[:5]:
            place = excerpt(".".join(map(str, each["loc"])) or "arguments")
            problem = str(each.get("ctx", {}).get("error", each["msg"]))
            if each["type"] == "extra_forbidden":
                problem = "there is no such argument"
                if shape is RunArguments and each["loc"] == ("program",):
                    problem = "give it to `plasm`, and pass the plan's ref as `run_ref`"
            problems.append(f"{place}: {problem}")
        raise ToolError(f"Wrong arguments. {'; '.join(problems)}.") from None

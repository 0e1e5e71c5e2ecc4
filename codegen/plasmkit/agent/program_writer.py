"""Has a model write a program for each of a catalog's eval cases. None of them is run."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING

from pydantic_ai import direct
from pydantic_ai.messages import ModelMessage, ModelRequest, ModelResponse, TextPart

from ..errors import ProgramError
from ..lang.scope import EntityId, Scope
from ..lang.syntax.parser import parse
from ..runtime.program.base64_text import text_view
from ..teach import table
from ..teach.discovery.index import Index
from ..teach.discovery.picker import shortlist, with_requirements
from ..teach.eval_cases import EvalCase, unmet
from ..teach.symbols import assign, scope_for
from ..tools.context import fenced
from ..tools.definitions import definitions
from .completion import streams

if TYPE_CHECKING:
    from pydantic_ai.models import Model
    from pydantic_ai.settings import ModelSettings

    from ..ir.catalog import Catalog
    from .acp.plug_bridge import PlugRunner

MAX_TABLE_LENGTH = 60_000
"""A catalog with a longer table is taught only in part, as discovery finds for a goal."""

_TASK = (
    "Write one program for the user's goal. You have no tools: answer with the program"
    " alone. Make up any id or value that the goal leaves out. The language is that of"
    " the tool described next, and the table from plasm_context follows it."
)


@dataclass
class ProgramResult:
    """`program` is the model's last. `problems` is its compile error, or what it lacks."""

    program: str = ""
    compiled: bool = False
    problems: list[str] = field(default_factory=list)
    corrections: int = 0
    input_tokens: int = 0
    output_tokens: int = 0


class ProgramWriter:
    """Gives each case a fresh conversation, in which a compile error is sent back up to
    `max_corrections` times. The model never sees what the case expects.

    The goal passes through a project's `plugs`, and `hide` is applied to all text.
    """

    def __init__(
        self,
        catalog: Catalog,
        model: Model,
        settings: ModelSettings,
        max_corrections: int,
        hide: Callable[[str], str] = str,
        plugs: PlugRunner | None = None,
    ) -> None:
        self._hide, self._plugs = hide, plugs
        self._model, self._settings = model, settings
        self._max_corrections = max_corrections
        self._catalogs = {catalog["id"]: text_view(catalog)}
        self._whole = self._lesson(list(Scope(self._catalogs.values()).entities()))
        is_long = len(self._whole[0]) > MAX_TABLE_LENGTH
        self._index = Index(self._catalogs.values()) if is_long else None

    async def attempt(self, case: EvalCase) -> ProgramResult:
        """Raises whatever the model's provider does, or `AgentError` if a plug stops it."""
        result = ProgramResult()
        write = partial(self._write, case, result)
        await (self._plugs.ask(case.goal, write) if self._plugs else write(case.goal))
        return result

    async def _write(self, case: EvalCase, result: ProgramResult, prompt: str) -> None:
        instructions, scope = self._whole
        if self._index:
            found = shortlist(self._index.search(case.goal))
            instructions, scope = self._lesson(with_requirements(self._index, found))
        hide = self._hide
        messages: list[ModelMessage] = []
        for corrections in range(self._max_corrections + 1):
            request = ModelRequest.user_text_prompt(
                hide(prompt), instructions=hide(instructions)
            )
            response = await self._ask([*messages, request])
            text = hide(response.text or "")
            if text != (response.text or ""):
                response = ModelResponse([TextPart(text)], usage=response.usage)
            messages += request, response
            result.corrections = corrections
            result.input_tokens += response.usage.input_tokens
            result.output_tokens += response.usage.output_tokens
            result.program = _program_in(text)
            try:
                result.problems = unmet(case, result.program, scope)
            except ProgramError as error:
                result.problems = [str(error)]
                prompt = f"needs_fix\n{error}\n\nAnswer with the whole program again."
            else:
                result.compiled = True
                break
        result.problems = [hide(each) for each in result.problems]

    def _lesson(self, entities: Collection[EntityId]) -> tuple[str, Scope]:
        """The instructions that teach these entities, and the scope that they describe."""
        symbols = assign([], self._catalogs, entities)
        lines = (row.line for row in table.rows(symbols, self._catalogs, entities))
        tools = definitions(read_only=False, auto_seed=False)
        grammar = next(tool.description for tool in tools if tool.name == "plasm")
        instructions = "\n\n".join([_TASK, grammar, fenced(lines)])
        return instructions, scope_for(symbols, self._catalogs, entities)

    async def _ask(self, messages: list[ModelMessage]) -> ModelResponse:
        model, settings = self._model, self._settings
        if not streams(model):
            return await direct.model_request(model, messages, model_settings=settings)
        asking = direct.model_request_stream(model, messages, model_settings=settings)
        async with asking as stream:
            async for _ in stream:
                pass
            return stream.get()


def _program_in(answer: str) -> str:
    """The answer less any prose and fence around it. A heredoc may hold fences too."""
    answer = answer.strip().replace("\r\n", "\n")
    fence = r"(?ms)^(`{3,})[^`\n]*\n(.*%s)\n\1[ \t]*$"
    widest = [m[2] for m in re.finditer(fence % "", answer)]
    each = [m[2] for m in re.finditer(fence % "?", answer)]
    inline = re.findall(r"\A`+([^`\n]+)`+\Z", answer)
    for candidate in (*inline, answer, *widest, *reversed(each)):
        with suppress(ProgramError):
            parse(candidate)
            return candidate
    return next(iter([*widest, *inline]), answer)

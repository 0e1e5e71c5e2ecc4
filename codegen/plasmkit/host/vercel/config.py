"""Writes a deployment's vercel.json: the project's own settings, the function and its crons."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable
from datetime import UTC, datetime
from itertools import groupby
from pathlib import Path
from typing import Any
from urllib.parse import quote
from zoneinfo import ZoneInfo

from croniter import croniter

from ...agent.project.slots import Schedule
from ...errors import PlasmError
from ..routes import CRON_PREFIX

CONFIG, ENTRYPOINT = "vercel.json", "app.py"
_MAX_DURATION = 300
"""Seconds. With Fluid compute, which is on by default, every plan allows this much."""
_MIN_DURATION = 10
_OWN_BUILD = ("builds", "routes", "services", "installCommand", "outputDirectory")
_RANGES = (range(60), range(24), range(1, 32), range(1, 13), range(7))
_NAMES = re.compile(
    "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|sun|mon|tue|wed|thu|fri|sat"
)


class VercelConfig:
    """The project's own vercel.json, if it has one. That file is only ever read."""

    def __init__(self, project: Path) -> None:
        for other in "vercel.ts", "vercel.toml":
            if (project / other).exists():
                raise PlasmError(f"{other} cannot be merged; write it as {CONFIG}")
        path = project / CONFIG
        try:
            own = json.loads(path.read_text("utf-8-sig")) if path.exists() else {}
        except ValueError as error:
            raise PlasmError(f"{CONFIG} is not JSON: {error}") from None
        self._own = _object(own, "the top level")
        for key in *_OWN_BUILD, "framework":
            if own.get(key) not in (None, "python"):
                raise PlasmError(f"{CONFIG}: remove `{key}`, which the build decides")
        functions = _object(own.get("functions", {}), "`functions`")
        if other_names := functions.keys() - {ENTRYPOINT}:
            raise PlasmError(
                f"{CONFIG}: the only function is `{ENTRYPOINT}`, not `{min(other_names)}`"
            )
        self._function = _object(functions.get(ENTRYPOINT, {}), f"`{ENTRYPOINT}`")
        self._build = _object(own.get("build", {}), "`build`")
        _object(self._build.get("env", {}), "`build.env`")
        if not isinstance(own.get("crons", []), list):
            raise PlasmError(f"{CONFIG}: `crons` must be a list")
        self.max_duration: int = self._function.get("maxDuration", _MAX_DURATION)
        if type(self.max_duration) is not int or self.max_duration < _MIN_DURATION:
            raise PlasmError(
                f"{CONFIG}: `maxDuration` must be a number of seconds, at least"
                f" {_MIN_DURATION}, so that a turn can pause before it is cut off"
            )
        self.include, self.exclude = map(self._globs, ("includeFiles", "excludeFiles"))

    def _globs(self, key: str) -> list[str]:
        given = self._function.get(key, [])
        globs = [given] if isinstance(given, str) else given
        if not isinstance(globs, list) or not all(
            isinstance(each, str) and re.fullmatch(r"(?!.*\.\.)[^/{!][^{]*", each)
            for each in globs
        ):
            raise PlasmError(
                f"{CONFIG}: `{key}` is a glob within the project, such as"
                ' "agent/data/**", or a list of them, without braces'
            )
        return globs

    def render(self, schedules: Iterable[Schedule]) -> bytes:
        """Raises `PlasmError`, naming every schedule that Vercel cannot express."""
        crons, faults = [], []
        for each in schedules:
            try:
                cron = vercel_cron(each.cron, each.timezone)
            except ValueError as error:
                faults.append(
                    f"{each.path}: Vercel Cron cannot run `{each.name}`"
                    f" ({each.cron}): {error}"
                )
            else:
                crons.append({"path": CRON_PREFIX + quote(each.name), "schedule": cron})
        if faults:
            raise PlasmError("\n".join(faults))
        # Without bytecode, every cold start would compile all the libraries.
        variables = {"VERCEL_PYTHON_COMPILEALL": "1"} | self._build.get("env", {})
        function = {
            "maxDuration": self.max_duration,
            # Vercel otherwise drops every folder of this name from a function.
            "includeFiles": "*/**/public/**",
            "excludeFiles": "**/.env*",
        }
        config = {
            "$schema": "https://openapi.vercel.sh/vercel.json",
            **self._own,
            "framework": "python",
            "build": self._build | {"env": variables},
            "functions": {ENTRYPOINT: self._function | function},
            "crons": [*self._own.get("crons", []), *crons],
        }
        return json.dumps(config, indent=2).encode() + b"\n"


def _object(value: object, name: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise PlasmError(f"{CONFIG}: {name} must be an object")
    return value


def vercel_cron(expression: str, timezone: str = "UTC") -> str:
    """The same times in Vercel's syntax: five fields of numbers, in UTC.

    Raises `ValueError`, saying why, if there is no such expression.
    """
    year = datetime.now(UTC).year
    if timezone != "UTC" and any(
        ZoneInfo(timezone).utcoffset(datetime(year, month, 1)) for month in range(1, 13)
    ):
        raise ValueError(f"it keeps UTC, not {timezone}; write the time in UTC")
    words = expression.lower().split()
    if len(words) > 6:
        raise ValueError("it has no field for the year")
    if len(words) == 6 and words.pop(0).strip("0"):
        raise ValueError("it has no field for seconds")
    text = " ".join(words)
    if len(words) > 1 and re.search("[a-z#]", _NAMES.sub("", text)):
        raise ValueError("it has no L, W, R or #")
    fields = [
        _field(values, whole)
        for values, whole in zip(croniter.expand(text)[0], _RANGES, strict=True)
    ]
    if "*" not in (fields[2], fields[4]):
        raise ValueError("it takes days of the month or of the week, but not both")
    # A field that lists every day still counts as given, and then either day field fires.
    if len(words) > 1 and not {words[2], words[4]} & {"*", "?"}:
        start = datetime(year, 1, 1, tzinfo=UTC)
        days = (" ".join(["0", "0", *each[2:]]) for each in (words, fields))
        old, new = (croniter(each, start) for each in days)
        if any(old.get_next() != new.get_next() for _ in range(40)):
            raise ValueError("it takes days of the month or of the week, but not both")
    return " ".join(fields)


def _field(values: Iterable[int | str], whole: range) -> str:
    numbers = sorted(each for each in values if isinstance(each, int))
    if numbers in ([], list(whole)):
        return "*"
    if len(numbers) > 2 and numbers == list(
        whole[:: (step := numbers[1] - numbers[0])]
    ):
        return f"*/{step}"
    runs = (
        [number for _, number in run]
        for _, run in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0])
    )
    return ",".join(f"{r[0]}-{r[-1]}" if len(r) > 1 else f"{r[0]}" for r in runs)

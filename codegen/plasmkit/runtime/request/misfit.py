"""An error at some place inside a JSON value."""

from __future__ import annotations

import json


class Misfit(ValueError):
    """`steps` are the keys and indexes that lead to the part that is wrong."""

    def __init__(self, reason: str, *steps: str | int) -> None:
        super().__init__(reason, *steps)
        self.reason = reason
        self.steps = steps

    def within(self, step: str | int) -> Misfit:
        return Misfit(self.reason, step, *self.steps)

    def __str__(self) -> str:
        place = "".join(map(_spelt, self.steps)).removeprefix(".")
        return f"`{place}`: {self.reason}" if place else self.reason


def _spelt(step: str | int) -> str:
    if isinstance(step, str) and step.isidentifier():
        return f".{step}"
    return f"[{json.dumps(step)}]"

"""A skill, as data."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Skill:
    """Instructions for one kind of task. A model chooses by `description`, and then is
    given `body`. `metadata` is for the application, and no model sees it."""

    name: str
    description: str = ""
    body: str = ""
    metadata: Mapping[str, Any] = field(default_factory=dict, hash=False)

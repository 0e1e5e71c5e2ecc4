"""What a view needs from the place where the files are."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import BinaryIO, Protocol

from .paths import Parts


@dataclass(frozen=True)
class Entry:
    """A file or folder. For a link, the other members are those of its target."""

    name: str
    path: str
    is_dir: bool
    size: int
    modified: datetime | None = None
    is_link: bool = False


class Backend(Protocol):
    """Paths are relative to the project's root. Only `trail` is given unchecked ones."""

    @property
    def identity(self) -> Hashable:
        """Equal for two backends over the same files."""

    def trail(self, parts: Parts) -> list[Parts]:
        """Every link passed on the way, and last the real place, which need not exist.

        Raises Hidden if that place is outside the root.
        """

    def info(self, real: Parts, shown: Parts) -> Entry: ...

    def is_link(self, real: Parts) -> bool: ...

    def names(self, real: Parts) -> Iterator[str]: ...

    def open(self, real: Parts) -> BinaryIO: ...

    def write(self, real: Parts, data: bytes) -> None: ...

    def mkdir(self, real: Parts) -> None: ...

    def remove(self, real: Parts) -> None: ...

    def move(self, source: Parts, target: Parts) -> None: ...

"""Copying a call's records to a project's archives."""

from __future__ import annotations

import logging
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, Protocol


class Archive(Protocol):
    def put(
        self, kind: str, tenant: str, id: str, record: Mapping[str, Any]
    ) -> None: ...


class Copy(NamedTuple):
    kind: str
    id: str
    record: dict[str, Any]


def keep(archive: Archive | None, tenant: str, copies: Iterable[Copy]) -> None:
    """What was recorded has happened whatever becomes of it, so a failure is only logged."""
    if archive is None:
        return
    for kind, id, record in copies:
        try:
            archive.put(kind, tenant, id, record)
        except Exception as error:
            log = logging.getLogger("plasmkit.archives")
            log.warning("%s was not archived: %s", id, error)

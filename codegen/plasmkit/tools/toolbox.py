"""`Toolbox`, the public object that offers the four tools."""

from __future__ import annotations

import asyncio
import os
import threading
from collections.abc import Iterable, Mapping
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from ..distribution import require
from .catalog_cache import CatalogCache
from .definitions import Approval, ToolDefinition, ToolResult, definitions
from .redaction import KnownSecrets, catalog_secrets
from .state_paths import state_paths

if TYPE_CHECKING:
    from ..ir.catalog import Catalog
    from .programs import Archive
    from .service import Service

_AUTO_SEED = "PLASM_DISCOVERY_SEMANTIC_AUTO_SEED"


class Toolbox:
    """The four tools over some catalogs. It is safe to share between threads.

    Each of `catalogs` is a catalog's directory or a folder of them; a broken one raises
    `CatalogError`. `state` is a directory, and `database` a PostgreSQL, Redis or Blob
    URL to use in place of SQLite there.
    Toolboxes with the same database and `name` share their sessions.
    `options` holds, by catalog id, the options that its generated client would take. With
    `confirm_writes`, a plan that writes runs only through its `approval`. With `symbols`,
    tables, plans and errors write `m#`, `p#` and `r#` in place of names.
    """

    def __init__(
        self,
        catalogs: str | os.PathLike[str] | Iterable[str | os.PathLike[str]],
        *,
        state: str | os.PathLike[str] | None = None,
        database: str | None = None,
        name: str = "default",
        read_only: bool = False,
        confirm_writes: bool = False,
        auto_seed: bool | None = None,
        symbols: bool = False,
        options: Mapping[str, Mapping[str, Any]] | None = None,
    ) -> None:
        require("mcp", "sqlalchemy", "alembic", "platformdirs")
        if isinstance(catalogs, str | os.PathLike):
            catalogs = [catalogs]
        if auto_seed is None:
            auto_seed = os.environ.get(_AUTO_SEED, "").strip().lower() in ("1", "true")
        self._places = state_paths(state, database)
        self._library = CatalogCache(map(Path, catalogs), self._places.folder / "cache")
        self._name, self._read_only, self._auto_seed = name, read_only, auto_seed
        self._confirm_writes, self._options = confirm_writes, options or {}
        self._symbols = symbols
        self._secrets = KnownSecrets()
        self._lock = threading.Lock()
        self._started: Service | None = None
        self._archives: Archive | None = None

    @classmethod
    def _of_compiled(
        cls, catalogs: Mapping[str, Catalog], archive: Archive, **settings: Any
    ) -> Self:
        """For an agent project: its catalogs as it loaded them, which a broken edit on
        disk cannot touch, and its archive of plans and runs."""
        toolbox = cls((), **settings)
        toolbox._library.hold(catalogs)
        toolbox._archives = archive
        return toolbox

    @property
    def definitions(self) -> list[ToolDefinition]:
        """The tools to offer a model. They are the same whatever the catalogs."""
        return definitions(
            read_only=self._read_only, auto_seed=self._auto_seed, symbols=self._symbols
        )

    @property
    def confirm_writes(self) -> bool:
        return self._confirm_writes

    def call(
        self,
        name: str,
        arguments: Mapping[str, Any],
        *,
        tenant: str = "local",
        seen: Iterable[str] | None = None,
        confirm_writes: bool = False,
    ) -> ToolResult:
        """Runs a model's call. Its mistakes and the API's failures come back as results.

        A tenant sees only its own sessions. `seen` is the text of each earlier result that
        `teaches` and is still in this conversation; those rows are then not sent again.
        `confirm_writes` turns that option on for this call.
        """
        from .service import CallContext

        confirm = confirm_writes or self._confirm_writes
        # Once a person has been asked about a plan, only their answer starts it.
        caller = CallContext(tenant, seen, () if confirm else ("ready",))
        return self._service.call(name, arguments, caller)

    async def acall(
        self,
        name: str,
        arguments: Mapping[str, Any],
        *,
        tenant: str = "local",
        seen: Iterable[str] | None = None,
        confirm_writes: bool = False,
    ) -> ToolResult:
        """`call`, in a thread. If it is cancelled, a plan that has begun runs to its end."""
        return await asyncio.to_thread(
            self.call,
            name,
            arguments,
            tenant=tenant,
            seen=seen,
            confirm_writes=confirm_writes,
        )

    def approval(
        self, name: str, arguments: Mapping[str, Any], *, tenant: str = "local"
    ) -> Approval | None:
        """What to ask a person, if this call would write. The plan then does not expire,
        and runs only if it is approved."""
        return self._service.approval(name, arguments, tenant)

    def archived(self, run_id: str, *, tenant: str = "local") -> dict[str, Any] | None:
        """A run's record, whose `results` hold every value whole."""
        return self._service.archived(run_id, tenant)

    def prune(self, older_than: timedelta) -> dict[str, int]:
        """Deletes the sessions unused for so long, and the runs so old, of every tenant.

        Gives the number of `sessions` and of `runs`.
        """
        return self._service.prune(older_than)

    def close(self) -> None:
        """Closes its connections. A later call opens them again."""
        with self._lock:
            service, self._started = self._started, None
        if service is not None:
            service.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _known_secrets(self) -> KnownSecrets:
        """The catalogs' credentials, and any that an agent has added. This blocks."""
        for id, catalog in self._library.items():
            options = self._options.get(id)
            given = options if isinstance(options, Mapping) else {}
            self._secrets.update(catalog_secrets(catalog, given))
        return self._secrets

    @property
    def _service(self) -> Service:
        # Made on first need, so that a server can list its tools before all this loads.
        with self._lock:
            if self._started is None:
                from .service import Service

                self._started = Service(
                    self._library,
                    self._places,
                    self._name,
                    self._options,
                    self._known_secrets(),
                    read_only=self._read_only,
                    auto_seed=self._auto_seed,
                    symbols=self._symbols,
                    archive=lambda: self._archives,
                )
            return self._started

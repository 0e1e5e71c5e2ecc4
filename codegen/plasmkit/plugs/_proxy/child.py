"""The agent's process, and all that it starts."""

from __future__ import annotations

import asyncio
import contextlib
import os
import signal
import subprocess
from collections.abc import AsyncIterator, Sequence

from .._failure import RunFailed
from .link import Link

_TERM_SECONDS = 2
# Its input ends when this process does, even by `kill -9`.
_WATCHDOG = 'read _; kill -s KILL -- "-$0" 2>/dev/null'


class Child:
    """`status` is set if the agent ended by itself, as a shell would give it."""

    def __init__(self, command: Sequence[str]) -> None:
        self._command = command
        self.status: int | None = None

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[Link]:
        """It has our environment and stderr, and a process group of its own."""
        (stdin, writes), (reads, stdout) = os.pipe(), os.pipe()
        link = await Link.open("agent", reads, writes)
        try:
            process = await asyncio.create_subprocess_exec(
                *self._command, stdin=stdin, stdout=stdout, start_new_session=True
            )
        except OSError as error:
            await link.close(0)
            problem = f"cannot start {self._command[0]}: {error.strerror}"
            raise RunFailed(problem) from None
        finally:
            os.close(stdin)
            os.close(stdout)
        watchdog = subprocess.Popen(
            ["/bin/sh", "-c", _WATCHDOG, str(process.pid)],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            start_new_session=True,
        )

        async def outlive() -> None:
            await process.wait()
            _signal(process.pid, signal.SIGKILL)  # Those may hold its stdout open.

        exited = asyncio.create_task(outlive())
        try:
            yield link
        finally:
            try:
                link.hang_up()
                await asyncio.wait([exited], timeout=0.5 if link.ended.is_set() else 0)
                if (code := process.returncode) is not None:
                    self.status = code if code >= 0 else 128 - code
                _signal(process.pid, signal.SIGTERM)
                await asyncio.wait([exited], timeout=_TERM_SECONDS)
            finally:
                watchdog.communicate()
                await exited
                await link.close(0)


def _signal(group: int, number: int) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(group, number)

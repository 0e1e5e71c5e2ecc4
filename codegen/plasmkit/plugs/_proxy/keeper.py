"""The agent's parent, which outlives the proxy for long enough to end all that it started.

A script that imports nothing of ours: `keeper.py LINE COMMAND...`. LINE is a socket to the
proxy. On it goes why the command could not start, or an empty line. A byte that comes back
means SIGTERM. Its end, which even `kill -9` of the proxy brings, means SIGKILL.
"""

from __future__ import annotations

import contextlib
import os
import signal
import subprocess
import sys
import threading

_PR_SET_CHILD_SUBREAPER = 36


def keep(line: int, command: list[str]) -> int:
    """Gives the agent's exit status, as a shell would."""
    _adopt_orphans()
    for number in signal.SIGINT, signal.SIGTERM, signal.SIGHUP:
        signal.signal(number, lambda *_: None)  # The proxy says when.
    try:
        agent = subprocess.Popen(command, start_new_session=True)
    except OSError as error:
        os.write(line, f"{error.strerror}\n".encode())
        return 127
    os.close(0)
    os.close(1)
    threading.Thread(target=_obey, args=(line, agent.pid), daemon=True).start()
    while (ended := os.wait())[0] != agent.pid:
        pass
    agent.returncode = code = os.waitstatus_to_exitcode(ended[1])
    _signal(-agent.pid, signal.SIGKILL)
    # Each that dies leaves its own children to us.
    while killed := [pid for pid in _children() if _signal(pid, signal.SIGKILL)]:
        for pid in killed:
            os.waitpid(pid, 0)
    return code if code >= 0 else 128 - code


def _obey(line: int, group: int) -> None:
    with contextlib.suppress(OSError):
        os.write(line, b"\n")
        while os.read(line, 1):
            _signal(-group, signal.SIGTERM)
    _signal(-group, signal.SIGKILL)


def _adopt_orphans() -> None:
    """So that a process that left the agent's group can still be found."""
    if sys.platform == "linux":
        with contextlib.suppress(ImportError, OSError, AttributeError):
            import ctypes

            ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def _children() -> list[int]:
    try:
        os.waitpid(-1, os.WNOHANG)
        pids = [int(name) for name in os.listdir("/proc") if name.isdigit()]
    except OSError:  # There is none, or no way to list them.
        return []
    return [pid for pid in pids if _is_child(pid)]


def _is_child(pid: int) -> bool:
    try:
        with open(f"/proc/{pid}/stat", "rb") as file:
            return int(file.read().rpartition(b")")[2].split()[1]) == os.getpid()
    except (OSError, IndexError):
        return False


def _signal(target: int, number: int) -> bool:
    try:
        os.kill(target, number)
    except (ProcessLookupError, PermissionError):
        return False
    return True


if __name__ == "__main__":
    sys.exit(keep(int(sys.argv[1]), sys.argv[2:]))

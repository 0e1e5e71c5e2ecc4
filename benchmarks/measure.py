"""Measuring two or more things in turn, so that the machine's noise falls on all alike."""

from __future__ import annotations

import os
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from statistics import median
from typing import NamedTuple

Samples = dict[str, list[float]]


class Cost(NamedTuple):
    seconds: float
    """Processor time, that of any child processes included."""
    peak_bytes: int


# A process starts with its parent's peak memory, so a very small one is the parent.
_LAUNCH = """
import os, sys
child = os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ)
_, status, usage = os.wait4(child, 0)
print("\\n", status, usage.ru_utime + usage.ru_stime, usage.ru_maxrss)
"""


def run(
    command: Sequence[str | Path], cwd: Path, check: bool = True, /, **environment: str
) -> Cost:
    """What a process costs. It may write and use bytecode, as on a user's machine."""
    env = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}
    done = subprocess.run(
        [sys.executable, "-I", "-S", "-c", _LAUNCH, *command],
        cwd=cwd,
        env=env | environment,
        capture_output=True,
        text=True,
        check=True,
    )
    status, seconds, peak = done.stdout.split()[-3:]
    if check and int(status):
        raise RuntimeError(f"{command} failed:\n{done.stdout}{done.stderr}")
    return Cost(float(seconds), int(peak) * (1 if sys.platform == "darwin" else 1024))


def interleave(rounds: int, sides: Mapping[str, Callable[[], float]]) -> Samples:
    """Each side's figure for each round, after one round to warm up."""
    samples: Samples = {name: [] for name in sides}
    for round in range(rounds + 1):
        for name in list(sides)[:: -1 if round % 2 else 1]:
            samples[name].append(sides[name]())
    return {name: figures[1:] for name, figures in samples.items()}


def ratio(samples: Samples, side: str, against: str) -> float:
    """The median of the rounds' ratios."""
    return median(a / b for a, b in zip(samples[side], samples[against], strict=True))


def per_call(calls: int, call: Callable[[int], object]) -> Callable[[], float]:
    """The processor time of a call, which is given a number that it has not had before."""
    made = 0

    def timed() -> float:
        nonlocal made
        started = time.process_time()
        for number in range(made, made := made + calls):
            call(number)
        return (time.process_time() - started) / calls

    return timed

"""Runs a script in a fork of a process that has imported the slowest libraries.

A new interpreter would spend seconds on them. Each script still imports plasmkit afresh.
"""

import gc
import multiprocessing
import os
import runpy
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

LIBRARIES = [
    *("acp", "alembic.command", "httpx2", "jsonschema", "mcp", "pydantic_ai"),
    *("pydantic_ai.models.openai", "sqlalchemy", "yaml"),
]


def run_script(script, *, cwd, env):
    """Like `subprocess.run([sys.executable, script])`, with its output as text."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(LIBRARIES)
    with TemporaryDirectory() as folder:
        streams = Path(folder, "stdout"), Path(folder, "stderr")
        child = context.Process(target=_run, args=(script, cwd, dict(env), streams))
        child.start()
        try:
            child.join()
        finally:
            child.kill()
        printed = (path.read_text("utf-8") for path in streams)
        return subprocess.CompletedProcess(script, child.exitcode, *printed)


def _run(script, cwd, env, streams):
    gc.freeze()  # A collection would copy every page of the libraries.
    for number, path in enumerate(streams, 1):
        with open(path, "wb") as file:
            os.dup2(file.fileno(), number)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    sys.path.insert(0, str(Path(script).parent))
    runpy.run_path(str(script), run_name="__main__")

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
    *("acp", "alembic.command", "filelock", "genai_prices.data", "httpx2"),
    *("jsonschema", "mcp", "pydantic_ai", "pydantic_ai.models.openai", "regex"),
    *("sqlalchemy", "yaml"),
]
_PATIENCE = 300


def run_script(script, *, cwd, env):
    """Like `subprocess.run([sys.executable, script])`, with its output as text."""
    return _forked(_script, [script], cwd, env, b"")


def run_plasmkit(*words, cwd, input=b""):
    """The same for `python -m plasmkit`. Its three streams are files."""
    return _forked(_module, ["plasmkit", *words], cwd, os.environ, input)


def _forked(run, words, cwd, env, input):
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(LIBRARIES)
    with TemporaryDirectory() as folder:
        streams = [Path(folder, name) for name in ("stdin", "stdout", "stderr")]
        streams[0].write_bytes(input)
        given = run, words, cwd, dict(env), streams
        child = context.Process(target=_enter, args=given)
        child.start()
        try:
            child.join(_PATIENCE)
            assert child.exitcode is not None, f"{words} did not end"
        finally:
            child.kill()
        printed = (path.read_text("utf-8") for path in streams[1:])
        return subprocess.CompletedProcess(words, child.exitcode, *printed)


def _enter(run, words, cwd, env, streams):
    gc.freeze()  # A collection would copy every page of the libraries.
    for number, path in enumerate(streams):
        with open(path, "wb" if number else "rb") as file:
            os.dup2(file.fileno(), number)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    sys.argv = list(map(str, words))
    run(sys.argv[0])


def _script(path):
    sys.path.insert(0, str(Path(path).parent))
    runpy.run_path(path, run_name="__main__")


def _module(name):
    runpy.run_module(name, run_name="__main__")

"""Runs a deployment under Vercel's own Python runtime, and plays the platform around it."""

import base64
import contextlib
import json
import os
import re
import shutil
import socket
import subprocess
import tempfile
import threading
from pathlib import Path
from select import select

from tests.support.hosting import Caller, until

RUNTIME = "vercel-runtime==0.24.1"
HOST = "agent.example"
_REPOSITORY = Path(__file__).parents[2]
_START = """
import os, sys
sys.path.insert(0, os.getcwd())
import plasmkit
assert plasmkit.__file__.startswith(os.getcwd()), plasmkit.__file__
from tests.support.stores import reroute
reroute()
import vercel_runtime.vc_init
"""


def install(deployment, folder):
    """Gives a Python with only the deployment's libraries and Vercel's runtime.

    uv and that Python are those on PATH, or else conda-forge's.
    """

    def run(*command):
        variables = os.environ | {"UV_PYTHON_DOWNLOADS": "never"}
        variables.pop("VIRTUAL_ENV", None)
        subprocess.run(command, cwd=folder, env=variables, check=True)

    folder.mkdir()
    text = Path(shutil.copy(deployment / "pyproject.toml", folder)).read_text()
    version = re.search(r"~=(3\.\d+)", text)[1]
    programs = "uv", f"python{version}"
    uv, python = map(shutil.which, programs)
    if not (uv and python):
        create = ["micromamba", "create", "-qy", "-p", folder / "programs"]
        run(*create, "-c", "conda-forge", "uv", f"python={version}")
        uv, python = (folder / "programs/bin" / name for name in programs)
    run(uv, "sync", "--quiet", "--python", python)
    run(uv, "pip", "install", "--quiet", "--python", ".venv", RUNTIME)
    return folder / ".venv/bin/python"


@contextlib.contextmanager
def instance(folder, python, variables):
    """Gives a caller that sends the proxy's headers. Its `logs()` are the function's."""
    with (
        tempfile.TemporaryDirectory() as scratch,
        socket.socket(socket.AF_UNIX) as listener,
    ):
        listener.bind(f"{scratch}/ipc")
        listener.listen()
        environment = {
            "PYTHONPATH": str(_REPOSITORY),
            "PYTHONPYCACHEPREFIX": str(folder.parent / "bytecode"),
            "HOME": str(folder),
            "TMPDIR": scratch,
            "BLOB_STAND_IN_PORT": os.environ["BLOB_STAND_IN_PORT"],
            "VERCEL_IPC_PATH": f"{scratch}/ipc",
            "__VC_HANDLER_MODULE_NAME": "app",
            "__VC_HANDLER_ENTRYPOINT": "app.py",
            "__VC_HANDLER_ENTRYPOINT_ABS": str(folder / "app.py"),
            "__VC_HANDLER_VARIABLE_NAME": "app",
        }
        messages = []

        def read(connection):
            rest = b""
            with connection:
                while data := connection.recv(65536):
                    *whole, rest = (rest + data).split(b"\0")
                    messages.extend(map(json.loads, whole))

        def sent(type):
            return [each["payload"] for each in messages if each["type"] == type]

        def logs():
            return "\n".join(
                base64.b64decode(m["message"]).decode() for m in sent("log")
            )

        command = [python, "-c", _START]
        with subprocess.Popen(
            command, cwd=folder, env=environment | variables
        ) as process:
            try:
                until(lambda: select([listener], [], [], 0)[0] or process.poll())
                assert process.poll() is None
                threading.Thread(target=read, args=[listener.accept()[0]]).start()
                until(lambda: sent("server-started") or process.poll() is not None, 120)
                assert process.poll() is None, messages
                [started] = sent("server-started")
                proxied = {"x-forwarded-host": HOST, "x-forwarded-proto": "https"}
                url = f"http://127.0.0.1:{started['httpPort']}"
                with Caller(url, headers=proxied) as caller:
                    caller.logs, caller.started = logs, started
                    yield caller
            finally:
                process.kill()

"""Where the benchmarks' tools and inputs are."""

from __future__ import annotations

import os
import subprocess
import sys
from pathlib import Path

from . import measure

HERE = Path(__file__).resolve().parent
PYTHON = Path(sys.executable)
PLASMKIT = PYTHON.with_name("plasmkit")
PEERS = HERE.parent / ".venv-peers"
PEER_PYTHON = PEERS / "bin" / "python"
CORPUS = Path(
    os.environ.get("PLASMKIT_TEST_DATA", HERE.parents[1] / "shared"), "corpus"
)


def install_peers() -> None:
    """Into an environment of their own, unless that is up to date."""
    pins, stamp = HERE / "requirements-peers.txt", PEERS / "installed.txt"
    if stamp.exists() and stamp.read_bytes() == pins.read_bytes():
        return
    print(f"Installing the peers into {PEERS.name}", file=sys.stderr)
    subprocess.run([PYTHON, "-m", "venv", "--clear", PEERS], check=True)
    subprocess.run([PEER_PYTHON, "-m", "pip", "install", "-qr", pins], check=True)
    stamp.write_bytes(pins.read_bytes())


def build(catalog: Path, out: Path) -> measure.Cost:
    return measure.run([PLASMKIT, "build", catalog, "--out", out], out.parent)


def mended_pokeapi(work: Path) -> Path:
    """PokéAPI's document without the one fault for which the peer refuses it."""
    text = (CORPUS / "openapi/pokeapi.yaml").read_text("utf-8")
    path = work / "pokeapi.yaml"
    path.write_text(text.replace("type: ''", "type: string"), "utf-8")
    return path


def peer_build(document: Path, out: Path, check: bool = True) -> measure.Cost:
    """openapi-python-client, with the ruff that it runs on its output."""
    generate = f"{PEERS}/bin/openapi-python-client", "generate", "--meta", "none"
    return measure.run(
        [*generate, "--path", document, "--output-path", out, "--overwrite"],
        out.parent,
        check,
        PATH=f"{PEERS / 'bin'}{os.pathsep}{os.environ['PATH']}",
        RUFF_NO_CACHE="true",
    )

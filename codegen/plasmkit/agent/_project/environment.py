"""A project's `.env` files, and the variables that say where its state is."""

from __future__ import annotations

import io
import os
from pathlib import Path

from ..._errors import PlasmError
from ..._extras import require
from .roots import Roots

_URLS = ("PLASM_DATABASE_URL", "WORKFLOW_POSTGRES_URL")
_CHOICES = {
    "PLASM_STATE_BACKEND": ("fs", "postgres"),
    "PLASM_WORKFLOW_WORLD": ("local", "postgres"),
}


def load_env(roots: Roots) -> None:
    """Sets the variables of `.env.local`, then of `.env`, that are not set already.

    Raises `PlasmError`, having set none, for a file that cannot be read whole.
    """
    found: dict[str, str] = {}
    for name in ".env", ".env.local":
        for folder in roots.project, roots.agent:
            if (folder / name).is_file():  # A virtual environment may be called .env.
                _read(folder / name, found)
    for key, value in found.items():
        os.environ.setdefault(key, value)


def database_url() -> str | None:
    """The database that holds the state, or None for SQLite in the project."""
    chosen = {name: _variable(name).lower() for name in _CHOICES}
    for name, value in chosen.items():
        if value in ("blob", "kv", "vercel"):
            raise PlasmError(
                f"{name}={value} is not supported: that store cannot claim a plan"
                f" atomically, so a write could run twice. Use PostgreSQL: set {name}"
                "=postgres and PLASM_DATABASE_URL=postgresql://..."
            )
        if value and value not in _CHOICES[name]:
            raise PlasmError(f"{name} is {' or '.join(_CHOICES[name])}, not {value!r}")
    url = next(filter(None, map(_variable, _URLS)), None)
    for name, value in chosen.items():
        if value == "postgres":
            # Hosts set these two by themselves, so they count only on request.
            url = url or _variable("DATABASE_URL") or _variable("POSTGRES_URL")
            if not url:
                raise PlasmError(f"{name}=postgres needs a URL in {' or '.join(_URLS)}")
    if url and chosen["PLASM_STATE_BACKEND"] == "fs":
        if _variable(_URLS[0]) or chosen["PLASM_WORKFLOW_WORLD"] == "postgres":
            raise PlasmError(
                "PLASM_STATE_BACKEND=fs, but a database is set too. Sessions and turns"
                " share one store: unset one of the two"
            )
        return None
    return url


def model_override() -> str | None:
    return _variable("PLASM_AGENT_MODEL") or None


def _variable(name: str) -> str:
    return os.environ.get(name, "").strip()


def _read(path: Path, found: dict[str, str]) -> None:
    require("agent", "dotenv")
    from dotenv.parser import parse_stream
    from dotenv.variables import parse_variables

    try:
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise PlasmError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise PlasmError(f"{path} is not UTF-8 text; save it as UTF-8")
    for key, value, (source, line), failed in parse_stream(io.StringIO(text)):
        if failed:  # The line is not quoted, since it may hold a secret.
            line += source[: len(source) - len(source.lstrip())].count("\n")
            raise PlasmError(f"{path}:{line}: expected NAME=value, with quotes closed")
        if key is None or value is None:
            continue
        if not source.partition("=")[2].lstrip().startswith("'"):
            known = {**found, **os.environ}
            value = "".join(atom.resolve(known) for atom in parse_variables(value))
        found[key] = value

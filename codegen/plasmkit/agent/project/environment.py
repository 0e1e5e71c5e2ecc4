"""Loads a project's `.env` files, and reads the variables that configure it."""

from __future__ import annotations

import io
import os
from pathlib import Path

from ...distribution import require
from ...errors import PlasmError
from ...runtime import secret_detection
from ...vercel_oidc import watch_env_files
from .roots import Roots

_URLS = ("PLASM_DATABASE_URL", "WORKFLOW_POSTGRES_URL")
_REDIS_URLS = ("KV_URL", "REDIS_URL")
_SCHEMES = {"fs": (), "blob": ("blob://",), "kv": ("redis://", "rediss://")}
"""What `PLASM_DATABASE_URL` may start with, beside each `PLASM_STATE_BACKEND`."""
_SECRETS = (
    "CRON_SECRET",
    "BLOB_READ_WRITE_TOKEN",
    "AWS_SECRET_ACCESS_KEY",
    "AWS_SESSION_TOKEN",
)
_CHOICES = {
    "PLASM_STATE_BACKEND": ("fs", "postgres", "blob", "kv"),
    "PLASM_WORKFLOW_WORLD": ("local", "postgres"),
}


def load_env(roots: Roots) -> None:
    """Sets the variables of `.env.local`, then of `.env`, that are not set already.

    Raises `PlasmError`, having set none, for a file that cannot be read whole, or a line
    that needs a variable which is not set.
    """
    found: dict[str, str | PlasmError] = {}
    for name in ".env", ".env.local":
        for folder in roots.project, roots.agent:
            if (folder / name).is_file():  # A virtual environment may be called .env.
                _read(folder / name, found)
    values: dict[str, str] = {}
    for key, value in found.items():
        if key not in os.environ:  # A line that is overridden may be incomplete.
            if isinstance(value, PlasmError):
                raise value
            values[key] = value
    os.environ.update(values)
    watch_env_files(folder / ".env.local" for folder in (roots.project, roots.agent))


def database_url() -> str | None:
    """The URL of the store that holds the state, or None for SQLite in the project."""
    chosen = {name: env_var(name).lower() for name in _CHOICES}
    for name, value in chosen.items():
        if value and value not in _CHOICES[name]:
            raise PlasmError(f"{name} is {' or '.join(_CHOICES[name])}, not {value!r}")
    backend = chosen["PLASM_STATE_BACKEND"]
    url = next(filter(None, map(env_var, _URLS)), None)
    if backend in _SCHEMES:
        own = env_var(_URLS[0])
        other = own and not own.startswith(_SCHEMES[backend])
        if other or chosen["PLASM_WORKFLOW_WORLD"] == "postgres":
            raise PlasmError(
                f"PLASM_STATE_BACKEND={backend}, but a database is set too. Sessions and"
                " turns share one store: unset one of the two"
            )
        if backend == "fs":
            return None
        if backend == "blob":
            return own or "blob://"
        for url in own, *map(env_var, _REDIS_URLS):
            if url.startswith(_SCHEMES["kv"]):
                return url
        names = " or ".join(_REDIS_URLS)
        raise PlasmError(f"PLASM_STATE_BACKEND=kv needs a redis:// URL in {names}")
    for name, value in chosen.items():
        if value == "postgres":
            # Hosts set these two by themselves, so they count only on request.
            url = url or env_var("DATABASE_URL") or env_var("POSTGRES_URL")
            if not url:
                raise PlasmError(f"{name}=postgres needs a URL in {' or '.join(_URLS)}")
    # A function's disk does not last. `vercel dev` and `vercel env pull` set VERCEL too.
    on_vercel = env_var("VERCEL") and env_var("VERCEL_ENV") != "development"
    return url or ("blob://" if on_vercel else None)


def host_credentials() -> list[str]:
    """The secrets that a project's server and stores read from the environment."""
    urls = map(env_var, (*_URLS, *_REDIS_URLS, "DATABASE_URL", "POSTGRES_URL"))
    passwords = [each for url in urls for each in secret_detection.in_url(url)]
    return [*passwords, *map(env_var, _SECRETS)]


def model_override() -> str | None:
    return env_var("PLASM_AGENT_MODEL") or None


def env_var(name: str) -> str:
    """An environment variable, stripped. It is empty if unset."""
    return os.environ.get(name, "").strip()


def _read(path: Path, found: dict[str, str | PlasmError]) -> None:
    require("agent", "dotenv")
    from dotenv.parser import parse_stream

    try:
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise PlasmError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise PlasmError(f"{path} is not UTF-8 text; save it as UTF-8")
    for key, value, (source, line), failed in parse_stream(io.StringIO(text)):
        line += source[: len(source) - len(source.lstrip())].count("\n")
        if failed:  # The line is not quoted, since it may hold a secret.
            raise PlasmError(f"{path}:{line}: expected NAME=value, with quotes closed")
        if key is None or value is None:
            continue
        if source.partition("=")[2].lstrip().startswith("'"):
            found[key] = value
            continue
        known = {k: v for k, v in found.items() if isinstance(v, str)} | {**os.environ}
        try:
            found[key] = _expand(value, known)
        except KeyError as missing:
            name = missing.args[0]
            found[key] = PlasmError(
                f"{path}:{line}: {key} needs {name}, which has no value;"
                f" set it, or give a default as in ${{{name}:-default}}"
            )


def _expand(value: str, known: dict[str, str]) -> str:
    """Raises `KeyError` for a `${NAME}` that is unset, or that leaves the value blank.

    A blank value counts as none, so a blank base URL would mean the default server.
    """
    from dotenv.variables import Variable, parse_variables

    text, needed = "", []
    for atom in parse_variables(value):
        if not isinstance(atom, Variable):
            text += atom.resolve(known)
        elif (
            atom.default is not None
        ):  # As in a shell, it also replaces an empty value.
            text += known.get(atom.name) or atom.default
        else:
            text += known[atom.name]
            needed.append(atom.name)
    if needed and not text.strip():
        raise KeyError(needed[0])
    return text


def require_vercel(part: str) -> None:
    # Looking for a submodule imports its parent, so the parent is checked first.
    require("vercel", "vercel")
    require("vercel", f"vercel.{part}")

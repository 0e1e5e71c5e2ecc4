"""`ConfigView`: a runtime's settings and the files of its config folder, without secrets."""

from __future__ import annotations

import tomllib
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any

import yaml

from ..runtime import secret_detection
from ..runtime.http.redaction import MASK
from ..tools.redaction import KnownSecrets
from ..values.documents import plain_loads
from .errors import AgentError
from .files.view import Files
from .runtime_state import SkillMode

_PARSERS: dict[str, Callable[[str], Any]] = {
    ".json": plain_loads,
    ".toml": tomllib.loads,
    ".yaml": yaml.safe_load,
    ".yml": yaml.safe_load,
}


@dataclass(frozen=True)
class ConfigView:
    """The settings as they were when `runtime.config` was read.

    The config folder is the top of the system folder. Write to it with `system_files`.
    """

    system_path: str
    providers: tuple[str, ...]
    """The names of those that were given."""
    default_model: str | None
    skill_mode: SkillMode
    confirm_writes: bool
    autosave: bool
    _files: Files = field(repr=False, compare=False)
    _secrets: KnownSecrets = field(repr=False, compare=False)

    def names(self) -> list[str]:
        """The JSON, TOML and YAML files in the config folder."""
        entries = self._files.list("/") if self._files.exists("/") else []
        return [e.name for e in entries if not e.is_dir and _suffix(e.name) in _PARSERS]

    def load(self, name: str, default: Any = None) -> Any:
        """A config file's data with its secrets redacted, or `default` if it is missing.

        Raises `AgentError` if it cannot be read.
        """
        if (parse := _PARSERS.get(_suffix(name))) is None:
            raise AgentError(f"config: `{name}` must end in {', '.join(_PARSERS)}")
        try:
            return self._secrets.hide_in(_redact(parse(self._files.read_text(name))))
        except FileNotFoundError:
            return default
        except OSError as error:
            problem = error.strerror or "it cannot be opened"
        except (ValueError, yaml.YAMLError, RecursionError) as error:
            mark = getattr(error, "problem_mark", None)
            line = mark.line + 1 if mark else getattr(error, "lineno", None)
            problem = f"it is not valid {_suffix(name)[1:].upper()}"
            problem += f", at line {line}" if line else ""
        # Raised out here so that the parser's error, which quotes the file, is not attached.
        raise AgentError(f"config: `{name}`: {problem}")


def _suffix(name: str) -> str:
    return PurePosixPath(name).suffix.lower()


def _redact(value: Any, secret: bool = False) -> Any:
    """Masks all under a key that names a secret, and keys in URLs and command lines."""
    if isinstance(value, dict):
        return {
            key: _redact(each, secret or secret_detection.names_a_secret(str(key)))
            for key, each in value.items()
        }
    if isinstance(value, list):
        return _hide_embedded([_redact(each, secret) for each in value])
    if secret and not isinstance(value, bool | None):
        return MASK
    return _hide_embedded([value])[0]


def _hide_embedded(values: list[Any]) -> list[Any]:
    found = KnownSecrets()
    texts = [each for each in values if isinstance(each, str) and MASK not in each]
    found.update(secret_detection.in_arguments(texts))
    return [found.hide(each) if isinstance(each, str) else each for each in values]

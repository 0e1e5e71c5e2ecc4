"""Reads a standalone package's metadata from its catalog's folder, and writes its pyproject."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Any, NamedTuple

from ..errors import CatalogError
from .source import HEADER

_LINE = r"[^\x00-\x1f\x7f\ud800-\udfff]+"
_PERSON = r"[^<>\x00-\x1f]*(<[^<>@\s]+@[^<>@\s]+>)?"
_NAME = r"[A-Za-z0-9]([A-Za-z0-9._-]*[A-Za-z0-9])?"
# For each key of `package.yaml`: its type, the pattern of each text in it, and an example.
_KEYS: dict[str, tuple[type, str, str]] = {
    "name": (str, _NAME, "acme-sdk"),
    "version": (str, _LINE, "1.4.0"),
    "description": (str, _LINE, "The Acme API."),
    "readme": (str, r"[^/\\]+\.md", "README.md"),
    "license": (str, _LINE, "Apache-2.0"),
    "authors": (list, _PERSON, "[Acme <sdk@acme.example>]"),
    "maintainers": (list, _PERSON, "[Acme <sdk@acme.example>]"),
    "keywords": (list, _LINE, "[acme, sdk]"),
    "classifiers": (list, _LINE, '["Framework :: AsyncIO"]'),
    "dependencies": (list, _LINE, '["rich>=13"]'),
    "run": (str, "true|false", "true"),
    "urls": (dict, _LINE, "{Homepage: https://acme.example}"),
}
_PYPROJECT = """\
{header}

[build-system]
requires = ["hatchling>=1.27"]
build-backend = "hatchling.build"

[project]
{project}
[project.optional-dependencies]
{extras}
# The package is whole even where git is told to ignore generated files.
[tool.hatch.build]
ignore-vcs = true

[tool.hatch.build.targets.wheel]
packages = ["src/{module}"]

[tool.hatch.build.targets.sdist]
only-include = ["src/{module}"]
"""


class Metadata(NamedTuple):
    """`project` has keys of `[project]`. `files` are copied, by their name in the project."""

    project: dict[str, Any]
    files: dict[str, str]
    run: bool | None
    """Whether the package has `client.run`, if that is stated."""


def read_metadata(assets: Sequence[Path]) -> Metadata:
    """`assets` are the files of a catalog's folder. Raises `CatalogError` at a mistake."""
    by_name = {path.name: path for path in assets}
    settings = by_name.get("package.yaml") or by_name.get("package.yml")
    project = _settings(settings, by_name) if settings else {}
    licences = ("LICENSE", "LICENCE", "COPYING", "NOTICE")
    files = {
        n: read_text(path) for n, path in by_name.items() if n.startswith(licences)
    }
    if "readme" in project:
        files["README.md"] = read_text(by_name[project.pop("readme")])
    for key in project.keys() & {"authors", "maintainers"}:
        project[key] = list(map(_person, project[key]))
    run = project.pop("run") == "true" if "run" in project else None
    return Metadata(project, files, run)


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise CatalogError(f"cannot read {path}: {error.strerror}") from error
    except UnicodeDecodeError:
        raise CatalogError(f"cannot read {path}: save it as UTF-8") from None


def _settings(path: Path, files: Mapping[str, Path]) -> dict[str, Any]:
    import yaml

    text = read_text(path)
    try:
        # Every scalar stays text, so the version 1.10 is not the number 1.1.
        written = yaml.load(text, yaml.BaseLoader) or {}
    except yaml.YAMLError as error:
        raise CatalogError(f"{path}: {' '.join(str(error).split())}") from None
    if not isinstance(written, dict):
        raise CatalogError(f"{path} must hold a map, such as `version: 1.4.0`")
    root = yaml.compose(text, yaml.BaseLoader)
    nodes = root.value if root and written else []
    settings = {}
    for key, line in {k.value: k.start_mark.line + 1 for k, _ in nodes}.items():
        place = f"{path}:{line}: `{key}`"
        if key not in _KEYS:
            known = get_close_matches(key, _KEYS, n=1) or _KEYS
            raise CatalogError(f"{place} is unknown; use {', '.join(known)}")
        try:
            settings[key] = _setting(key, written[key])
        except ValueError:
            raise CatalogError(f"{place} must be like `{_KEYS[key][2]}`") from None
        if key == "readme" and settings[key] not in files:
            raise CatalogError(f"{place}: there is no {settings[key]} beside it")
    return settings


def _setting(key: str, value: Any) -> Any:
    """A value as packaging tools spell it. Raises `ValueError` if they would refuse it."""
    from packaging.licenses import canonicalize_license_expression
    from packaging.requirements import Requirement
    from packaging.version import Version

    kind, pattern, _ = _KEYS[key]
    value = " ".join(value.split()) if isinstance(value, str) else value
    texts = value if isinstance(value, list) else [value]
    texts = [*value, *value.values()] if isinstance(value, dict) else texts
    fits = (t and isinstance(t, str) and re.fullmatch(pattern, t) for t in texts)
    if not (isinstance(value, kind) and all(fits)):
        raise ValueError(key)
    match key:
        case "version":
            return str(Version(texts[0]))
        case "license":
            return canonicalize_license_expression(texts[0])
        case "dependencies":
            return [str(Requirement(each)) for each in texts]
    return value


def _person(text: str) -> dict[str, str]:
    name, _, email = text.removesuffix(">").partition("<")
    return {k: v for k, v in {"name": name.strip(), "email": email}.items() if v}


def pyproject(
    module: str, project: Mapping[str, Any], extras: Mapping[str, Sequence[str]]
) -> str:
    return _PYPROJECT.format(
        header=HEADER, module=module, project=_table(project), extras=_table(extras)
    )


def _table(table: Mapping[str, Any]) -> str:
    return "".join(f"{key} = {_toml(value)}\n" for key, value in table.items())


def _toml(value: Any) -> str:
    if isinstance(value, str):
        return json.dumps(value, ensure_ascii=False)
    if isinstance(value, dict):
        return (
            "{" + ", ".join(f"{_toml(k)} = {_toml(v)}" for k, v in value.items()) + "}"
        )
    return "[\n" + "".join(f"    {_toml(each)},\n" for each in value) + "]"

"""Reads `plugs.yml`, and imports the plugs that it names."""

from __future__ import annotations

import importlib
import os
import sys
import traceback
import types
import uuid
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import reduce
from importlib.machinery import SourceFileLoader
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from ..catalog.documents import Map, Place, Seq
from ..catalog.reader import read
from ..catalog.report import Report, listed
from ..ir.diagnostics import Diagnostic
from .builtin import redactor
from .plug import ConfiguredPlug, Plug, check_inputs

VERSION = 1
_Inputs = TypeVar("_Inputs", bound=BaseModel)


@dataclass
class PlugConfig:
    """Use it only if `ok`. `transcript` is a file, or whether to keep one in the usual
    place; None if the config does not say."""

    entries: list[ConfiguredPlug] = field(default_factory=list)
    transcript: Path | bool | None = None
    diagnostics: list[Diagnostic] = field(default_factory=list)

    @property
    def ok(self) -> bool:
        return all(each.severity != "error" for each in self.diagnostics)

    def hiding(self, hide: Callable[[str], str]) -> Callable[[str], str]:
        """`hide`, followed by each redactor, wherever it is in the chain."""
        finders = [each.finder for each in self.inputs(redactor.Inputs)]

        def hide_all(text: str) -> str:
            return reduce(lambda shown, each: each.hide(shown), finders, hide(text))

        return hide_all if finders else hide

    def inputs(self, kind: type[_Inputs]) -> list[_Inputs]:
        """The inputs of each entry for one plug, which is known by their class."""
        return [each.inputs for each in self.entries if isinstance(each.inputs, kind)]


def load_config(path: Path) -> PlugConfig:
    """Imports the plugs that it names, and reports every mistake."""
    report, config = Report(errors=("bad-plug", "bad-plug-input")), PlugConfig()
    if (top := read(path, report)) is not None and _has_version(top, report):
        folder = path.resolve().parent
        _refuse_others(top, ("version", "setup", "transcript"), report)
        config.transcript = _transcript(top, folder, report)
        setup = top.get("setup")
        if isinstance(setup, Seq):
            found = (_entry(each, at, folder, report) for each, at in setup.placed())
            config.entries = [entry for entry in found if entry is not None]
        elif setup is not None:
            problem = "`setup` is a list of entries, each starting with `- use:`"
            report.add("wrong-type", top.value_at("setup"), problem)
    # What a catalog only warns of, such as a repeated key, could here drop a guard.
    config.diagnostics = [each._replace(severity="error") for each in report.sorted()]
    return config


def _has_version(top: Map, report: Report) -> bool:
    if "version" not in top:
        report.add("missing-key", top.at, "`version` is missing", "add `version: 1`")
    elif top.text("version") not in (str(VERSION), f"{VERSION}.0"):
        problem = f"`version` must be {VERSION}, the only one that this plasmkit reads"
        report.add("wrong-type", top.value_at("version"), problem)
        return False
    return True


def _refuse_others(node: Map, known: tuple[str, ...], report: Report) -> None:
    for key in node:
        if key not in known and not key.startswith("x-"):
            advice = (
                report.suggest(key, known) or f"the keys are {listed(known, 'and')}"
            )
            problem = f"`{key}` is not a key here"
            report.add("unknown-key", node.key_at(key), problem, advice)


def _transcript(top: Map, folder: Path, report: Report) -> Path | bool | None:
    given = top.get("transcript")
    if given is None or isinstance(given, bool):
        return given
    if isinstance(given, str) and given and "\0" not in given:
        return folder / os.path.expanduser(given)
    problem = "`transcript` is a file's path, `true` or `false`"
    report.add("wrong-type", top.value_at("transcript"), problem)
    return None


def _entry(
    node: object, at: Place, folder: Path, report: Report
) -> ConfiguredPlug | None:
    if not isinstance(node, Map):
        report.add("wrong-type", at, "an entry is a map with `use`, and perhaps `with`")
        return None
    _refuse_others(node, ("use", "with"), report)
    if not isinstance(use := node.get("use"), str):
        report.add("missing-key", at, "an entry needs `use`: a plug's name or path")
        return None
    # Listing the installed plugs reads every package's metadata.
    if not (is_local(use) or use in BUILT_IN or use in (known := plug_names())):
        advice = report.suggest(use, known) or f"there are {listed(known, 'and')}"
        if use.endswith(".py") or (folder / use).exists():
            advice = "a path starts with `./` or `../`"
        problem = f"no built-in or installed plug is called `{use}`"
        report.add("bad-plug", node.value_at("use"), problem, advice)
        return None
    try:
        plug = load_plug(use, folder)
    except NotLoaded as error:
        report.add("bad-plug", node.value_at("use"), str(error))
        return None
    return _with_inputs(plug, node, report)


def _with_inputs(plug: Plug[Any], node: Map, report: Report) -> ConfiguredPlug | None:
    given = node.get("with")
    at = node.key_at("with") if "with" in node else node.value_at("use")
    try:
        return ConfiguredPlug(
            plug, check_inputs(plug, _plain({} if given is None else given))
        )
    except ValidationError as error:
        found: dict[Place, list[str]] = {}
        for each in error.errors():
            is_extra = each["type"] == "extra_forbidden"
            where = _place(given, each["loc"], at, key=is_extra)
            name = ".".join(["with", *map(str, each["loc"])])
            problem = each["msg"]
            if is_extra:
                problem = f"{plug.name} has no such input"
                inputs = plug.inputs.model_fields if len(each["loc"]) == 1 else ()
                if advice := report.suggest(str(each["loc"][-1]), inputs):
                    problem += f"; {advice}"
            found.setdefault(where, []).append(f"`{name}`: {problem}")
        for where, problems in found.items():
            report.add("bad-plug-input", where, "; ".join(problems))
    except Exception as error:  # From the model's own validator.
        problem = f"`with` cannot be checked: {type(error).__name__}: {error}"
        report.add("bad-plug-input", at, problem)
    return None


def _place(value: object, path: tuple[int | str, ...], at: Place, key: bool) -> Place:
    """The deepest part of `path` that was written. A union's label in it is passed over."""
    for step in path:
        if isinstance(value, Map) and isinstance(step, str) and step in value:
            at, value = value.key_at(step) if key else value.value_at(step), value[step]
        elif isinstance(value, Seq) and isinstance(step, int) and step < len(value):
            at, value = value.places[step], value[step]
    return at


def _plain(value: object) -> object:
    if isinstance(value, dict):
        return {key: _plain(each) for key, each in value.items()}
    return [_plain(each) for each in value] if isinstance(value, list) else value


BUILT_IN = ("policy", "preamble", "redactor")
GROUP = "plasmkit.plugs"


class NotLoaded(Exception):
    """Its text says why."""


def is_local(use: str) -> bool:
    return use.startswith(("./", "../"))


def plug_names() -> list[str]:
    return [*BUILT_IN, *sorted(entry_points(group=GROUP).names)]


def load_plug(use: str, folder: Path) -> Plug[Any]:
    """`use` is local, or one of `names`."""
    path = _file(folder / use) if is_local(use) else None
    try:
        if path is not None:
            found = _run(path)
        elif use in BUILT_IN:
            found = importlib.import_module(f".builtin.{use}", __package__)
        else:
            found = entry_points(group=GROUP)[use].load()
    except (Exception, SystemExit) as error:
        raise NotLoaded(f"`{use}` cannot be loaded: {_cause(error, path)}") from error
    plug = found if isinstance(found, Plug) else getattr(found, "plug", None)
    if not isinstance(plug, Plug):
        raise NotLoaded(f"`{use}` has no `plug` that was made by `define_plug`")
    return plug


def _file(path: Path) -> Path:
    for each in path, Path(f"{path}.py"), path / "__init__.py":
        if each.is_file():
            if each.suffix != ".py":
                raise NotLoaded(f"a plug is a Python module, and {each.name} is not")
            return each.resolve()
    raise NotLoaded(f"there is no file {path}")


def _run(path: Path) -> types.ModuleType:
    """In a new package that is its folder, so that relative imports work, and each load
    sees the files as they are now."""
    package = types.ModuleType(f"_plasmkit_plug_{uuid.uuid4().hex}")
    package.__path__ = [str(path.parent)]
    sys.modules[package.__name__] = package
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    importlib.invalidate_caches()
    module = package
    if path.name != "__init__.py":
        module = types.ModuleType(f"{package.__name__}.{path.stem.replace('.', '_')}")
    module.__file__, module.__package__ = str(path), package.__name__
    sys.modules[module.__name__] = module
    loader = SourceFileLoader(module.__name__, str(path))
    exec(loader.source_to_code(path.read_bytes(), str(path)), vars(module))
    return module


def _cause(error: BaseException, path: Path | None) -> str:
    frames = traceback.extract_tb(error.__traceback__)
    lines = [frame.lineno for frame in frames if frame.filename == str(path)]
    where = f" ({path.name}, line {lines[-1]})" if path and lines else ""
    return f"{type(error).__name__}: {error}{where}"

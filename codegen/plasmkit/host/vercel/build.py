"""`plasmkit build --vercel`: copies an agent project into a folder that Vercel can deploy.

Only files that are known to belong to the agent are copied. The copy is then loaded, so
one that lacks something fails here and not in production.
"""

from __future__ import annotations

import hashlib
import io
import os
import re
import shutil
import tempfile
from collections.abc import Callable, Iterator, Mapping
from fnmatch import fnmatchcase
from pathlib import Path

from dotenv import dotenv_values

from ...agent.project.environment import env_var, host_credentials, load_env
from ...agent.project.loading import load_project
from ...agent.project.roots import Roots
from ...agent.project.slots import Project
from ...builder import cache, install
from ...builder.outcome import Outcome
from ...catalog.cache import shipped_name
from ...catalog.sources import Source, find
from ...errors import CatalogError, PlasmError
from ...runtime.secret_detection import in_settings
from ...values.documents import dumps
from .config import CONFIG, ENTRYPOINT, VercelConfig
from .requirements import pyproject

_APP = '''\
"""Written by `plasmkit build --vercel`."""

from pathlib import Path

from plasmkit.host.vercel.function import VercelFunction

app = VercelFunction(Path(__file__).parent, max_duration={max_duration})
'''
_DIGEST = ".plasmkit-config-digest"
"""Of the vercel.json that the last build wrote, to tell whether it has been edited."""
_LINK, _LOCK = ".vercel/project.json", "uv.lock"
_SKIPPED = re.compile(r"\..*|__pycache__|node_modules|.*(~|\.py[cod])").fullmatch
_PRIVATE = re.compile(
    r".*\.(env(\..*)?|pem|key|p12|pfx|(db|sqlite3?)(-\w+)?|jsonl|log)|id_(rsa|ed25519)"
    r"|(.*[-_.])?(tokens?|secrets?|credentials?)(\.(json|ya?ml|toml|txt|ini))?",
    re.IGNORECASE,
).fullmatch
_MIN_SECRET_LENGTH = 12
_ROOM_BYTES = 50_000_000
"""About what the libraries leave of a function's standard size."""


def build_deployment(
    roots: Roots, out: Path, *, check: bool, note: Callable[[str], None]
) -> Outcome:
    """Replaces `out` whole or not at all. The project's clients must be up to date."""
    real = out.resolve()
    if roots.agent.resolve().is_relative_to(real) or real.is_relative_to(
        roots.agent.resolve()
    ):
        raise PlasmError(f"{out} overlaps the project; choose another --out")
    load_env(roots)
    config, variables = VercelConfig(roots.project), _env_file_variables(roots)
    files = _project_files(roots, real, config, note)
    evm = False
    with tempfile.TemporaryDirectory() as folder:
        project = _load_copy(files, Path(folder))
        for spec in project, *project.subagents:
            for id, catalog in spec.catalogs.items():
                [source] = find([Path(folder, spec.catalog_paths[id])])
                files[f"agent/{shipped_name(source)}"] = dumps(
                    catalog, ensure_ascii=True
                ).encode()
                evm |= any(
                    each["mapping"]["transport"].startswith("evm")
                    for each in catalog["capabilities"].values()
                )
    settings = config.render(project.schedules)
    _refuse_secrets(files | {CONFIG: settings}, variables)
    package = Path(__file__).parents[2]
    own = {
        CONFIG: settings,
        _DIGEST: _digest(settings).encode(),
        ENTRYPOINT: _APP.format(max_duration=config.max_duration).encode(),
        "pyproject.toml": pyproject(roots.project, evm=evm),
        ".vercelignore": f".env*\n/{_LOCK}\n".encode(),
        **{
            f"plasmkit/{path.relative_to(package).as_posix()}": path.read_bytes()
            for path in _walk(package)
        },
    }
    if clashes := own.keys() & files.keys():
        raise PlasmError(
            f"the build writes {min(clashes)}; take it out of includeFiles"
        )
    if (size := sum(map(len, files.values()))) > _ROOM_BYTES:
        note(f"warning: {size // 10**6} MB of project files will slow each cold start")
    if variables:
        names = ", ".join(sorted(dict(variables)))
        note(f".env files are not deployed. Set on Vercel what it needs of: {names}")
    files |= own
    files[cache.MANIFEST] = cache.encode_manifest(files)
    changed = _install(real, files, check)
    if not check and (roots.project / _LINK).is_file() and not (real / _LINK).exists():
        (real / _LINK).parent.mkdir(exist_ok=True)
        shutil.copyfile(roots.project / _LINK, real / _LINK)
    if not changed:
        return Outcome(None, os.fspath(out), "unchanged")
    return Outcome(None, os.fspath(out), "stale" if check else "built", changed)


def _walk(folder: Path, above: frozenset[Path] = frozenset()) -> Iterator[Path]:
    """Follows links, as loading a project does. Hidden files and caches are skipped."""
    if (real := folder.resolve()) in above or (folder / "pyvenv.cfg").exists():
        return
    for path in sorted(folder.iterdir()):
        if _SKIPPED(path.name):
            continue
        if path.is_dir():
            yield from _walk(path, above | {real})
        elif path.is_file():
            yield path


def _digest(data: bytes) -> str:
    """Deployments of every version have it, so it must not change."""
    return hashlib.blake2b(data, digest_size=16).hexdigest()


def _project_files(
    roots: Roots, out: Path, config: VercelConfig, note: Callable[[str], None]
) -> dict[str, bytes]:
    """Contents by path in the deployment."""
    tokens = env_var("PLASM_TOKENS_FILE")
    never = {Path(folder, tokens).resolve() for folder in (".", roots.project)}
    tops = {glob.partition("/")[0] for glob in config.include}
    paths = list(_walk(roots.agent))
    for top in sorted(roots.project.iterdir()):
        named = any(fnmatchcase(top.name, each) for each in tops)
        if named and top != roots.agent and not _SKIPPED(top.name):
            paths += _walk(top, frozenset([out])) if top.is_dir() else [top]
    files, unmatched = {}, set(config.include)
    for path in paths:
        name = roots.relative(path)
        asked = {glob for glob in config.include if _matches(name, glob)}
        unmatched -= asked
        inside = path.is_relative_to(roots.agent)
        if not (asked or inside) or any(_matches(name, g) for g in config.exclude):
            continue
        known = inside and _is_agent_file(path)
        real = path.resolve()
        if real in never or real.name.startswith(".env"):
            note(f"{name} is not deployed: it holds secrets")
        elif known or name in asked:
            files[name] = path.read_bytes()
        elif _PRIVATE(path.name):
            note(f"{name} is not deployed: it may hold secrets or local state")
        elif asked or "skills" in Path(name).parts:
            files[name] = path.read_bytes()
        elif "eval" not in Path(name).parts and path.name != "ruff.toml":
            note(f"{name} is not deployed: name it in includeFiles if it is needed")
    if unmatched:
        raise PlasmError(f"{CONFIG}: no file to deploy matches `{min(unmatched)}`")
    # An agent without one of these still loads, but is not the agent that was written.
    for path in paths:
        vital = path.name in ("plugs.yml", "plugs.yaml", "instructions.md")
        if vital and path.parent == roots.agent and roots.relative(path) not in files:
            raise PlasmError(f"{CONFIG}: excludeFiles may not match {path.name}")
    return files


def _matches(name: str, glob: str) -> bool:
    parts = {"**/": "(.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}
    pattern = re.sub(r"\*\*/?|.", lambda m: parts.get(m[0]) or re.escape(m[0]), glob)
    return re.fullmatch(pattern, name) is not None


def _is_agent_file(path: Path) -> bool:
    """Whether it is code, prose, the plugs, or a part of a catalog or of its client."""
    if path.suffix.lower() in (".py", ".md", ".plasm") or path.name == "py.typed":
        return True
    if path.suffix.lower() not in (".yaml", ".yml"):
        return "_ir" in path.parts and "generated" in path.parts
    if path.parent.name == "catalogs":
        return any(path == each.path for each in _catalogs(path.parent))
    return path.stem in ("plugs", "domain", "mappings", "overlay", "names", "package")


def _catalogs(folder: Path) -> list[Source]:
    try:
        return find([folder])
    except CatalogError:
        return []


def _load_copy(files: Mapping[str, bytes], folder: Path) -> Project:
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    project = load_project(Roots(folder, folder / "agent"))
    if errors := [str(each) for each in project.problems if each.level == "error"]:
        lines = "\n".join(errors).replace(f"{folder}{os.sep}", "")
        raise PlasmError(f"the project does not load as it would be deployed:\n{lines}")
    if project.plugs is not None and isinstance(project.plugs.transcript, Path):
        raise PlasmError(
            "the plugs' transcript names a file, but a function's disk is read-only;"
            " set `transcript: false`"
        )
    return project


def _env_file_variables(roots: Roots) -> list[tuple[str, str]]:
    return [
        (name, value)
        for folder in (roots.project, roots.agent)
        for path in sorted(folder.glob(".env*"))
        if path.is_file() and path.suffix not in (".example", ".sample", ".template")
        for name, value in dotenv_values(
            stream=io.StringIO(path.read_text("utf-8-sig", "replace"))
        ).items()
        if value
    ]


def _refuse_secrets(
    files: Mapping[str, bytes], variables: list[tuple[str, str]]
) -> None:
    """Raises if a file holds the value of a secret variable. Vercel shows the source."""
    secrets = dict.fromkeys(host_credentials(), "a store's credential")
    for name, value in variables:
        for each in in_settings([(name, value)]):
            secrets[each] = f"the value of {name}"
    for secret, what in secrets.items():
        if len(secret) >= _MIN_SECRET_LENGTH:
            needle = os.fsencode(secret)
            for name, content in files.items():
                if needle in content:
                    raise PlasmError(
                        f"{name} holds {what}; read it from the environment instead"
                    )


def _install(out: Path, files: Mapping[str, bytes], check: bool) -> list[str]:
    """The paths that differ. Unless `check`, they are written."""
    if check:
        return _changes(out, files).paths()
    out.parent.mkdir(parents=True, exist_ok=True)
    with install.locked(os.fspath(out.parent)):
        install.recover(out.parent)
        if changed := (changes := _changes(out, files)).paths():
            install.replace(out, changes)
    return changed


def _changes(out: Path, files: Mapping[str, bytes]) -> install.Changes:
    marked = (out / _DIGEST).is_file()
    if cache.has_manifest(os.fspath(out)) and not marked:
        raise PlasmError(
            f"{out} holds another build; delete it, or choose another --out"
        )
    if (out / CONFIG).is_file() and (found := (out / CONFIG).read_bytes()) != files[
        CONFIG
    ]:
        written = marked and (out / _DIGEST).read_text() == _digest(found)
        if not written:
            raise PlasmError(
                f"{out / CONFIG} has your own changes. Move them to a {CONFIG} beside"
                " agent/, which each build merges, and delete this one"
            )
    if (
        not marked
        and out.is_dir()
        and set(os.listdir(out)) <= {".vercel", ".gitignore"}
    ):
        # `vercel link` was run here first.
        keep = (p.relative_to(out).as_posix() for p in out.rglob("*") if p.is_file())
        return install.Changes(dict(files), set(), set(keep))
    changes = install.compare(os.fspath(out), files)
    if "pyproject.toml" in changes.write:
        # `vercel build` leaves a lock file, and would trust it over the new versions.
        changes.keep.discard(_LOCK)
    return changes

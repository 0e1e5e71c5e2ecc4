"""Writes a deployment's pyproject.toml, which pins its libraries to the installed versions.

plasmkit itself is copied into the deployment. It is not on PyPI, so asking for it by name
would install whatever someone else has published there.
"""

from __future__ import annotations

import json
import re
import sys
import tomllib
from collections.abc import Iterable, Iterator
from importlib import metadata
from pathlib import Path
from urllib.parse import urlsplit

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from ...errors import PlasmError

_SELF = "plasmkit"
_UNUSED = (
    "black",
    "datamodel-code-generator",
    "huggingface-hub",
    "msgspec",
    "prompt-toolkit",
    "shtab",
)
"""Only a build, a terminal or a local model needs these, and a function's size is limited."""
_OLDEST_PYTHON, _NEWEST_PYTHON = 12, 14
_TEMPLATE = """\
# Written by `plasmkit build --vercel`. Add libraries to the project's own requirements.
[project]
name = "agent-function"
version = "0"
requires-python = "~=3.{minor}.0"
dependencies = {dependencies}

[tool.uv]
package = false
# plasmkit is in this folder. No library may fetch a package of that name.
override-dependencies = ["plasmkit; sys_platform == 'never'"]
constraint-dependencies = {pins}
"""


def pyproject(project: Path, *, evm: bool) -> bytes:
    """Every state backend's driver is included, since a variable chooses one later."""
    try:
        ours = metadata.distribution(_SELF)
    except metadata.PackageNotFoundError:
        raise PlasmError("plasmkit must be installed, to list its libraries") from None
    extras = set(ours.metadata.get_all("Provides-Extra", []))
    needed = [
        each
        for each in _requires(ours, extras if evm else extras - {"evm"})
        if _name(each) not in (_SELF, *_UNUSED)
    ]
    for each in needed:
        each.marker = None
    needed += _declared(project)
    return _TEMPLATE.format(
        minor=min(max(sys.version_info.minor, _OLDEST_PYTHON), _NEWEST_PYTHON),
        dependencies=json.dumps(sorted(set(map(str, needed))), indent=4),
        pins=json.dumps(_pins(needed), indent=4),
    ).encode()


def _name(requirement: Requirement) -> str:
    return canonicalize_name(requirement.name)


def _requires(owner: metadata.Distribution, extras: Iterable[str]) -> list[Requirement]:
    return [
        each
        for each in map(Requirement, owner.requires or ())
        if not each.marker
        or any(each.marker.evaluate({"extra": extra}) for extra in ("", *extras))
    ]


def _pins(needed: Iterable[Requirement]) -> list[str]:
    """The installed version of each, and of all that it needs in turn."""
    pins, seen, queue = set[str](), set[str](), list(needed)
    by_url = {_name(each) for each in queue if each.url}
    while queue:
        each = queue.pop()
        if str(each) in seen or _name(each) == _SELF:
            continue
        seen.add(str(each))
        try:
            found = metadata.distribution(each.name)
        except metadata.PackageNotFoundError:
            continue
        queue += _requires(found, each.extras)
        if each.url or _name(each) in by_url:
            by_url.add(_name(each))
            continue
        # Conda's packages record the folder that they were built in, too.
        by_conda = (found.read_text("INSTALLER") or "").strip() == "conda"
        if found.read_text("direct_url.json") and not by_conda:
            raise PlasmError(_not_published(each.name))
        if each.specifier.contains(found.version, prereleases=True):
            pins.add(f"{_name(each)}=={found.version.partition('+')[0]}")
    return sorted(pins)


def _not_published(name: str) -> str:
    return (
        f"`{name}` does not come from PyPI, where Vercel would look for it. Require it"
        f" as `{name} @ https://...`, or move its code into agent/"
    )


def _declared(project: Path) -> Iterator[Requirement]:
    for place, text in _lines(project):
        try:
            requirement = Requirement(text)
        except InvalidRequirement:
            if re.search(r"[/=]plasmkit(-\d[^/]*|\.git[^/]*|\[.*\])?/?$", text):
                continue  # A path to plasmkit, which is copied.
            # The line is not quoted, since an index's URL may hold a password.
            raise PlasmError(
                f"{place}: only `NAME`, `NAME==VERSION` and `NAME @ URL` can be deployed,"
                " not paths or pip's options"
            ) from None
        if _name(requirement) == _SELF:
            continue
        url = urlsplit(requirement.url or "https://")
        if url.scheme not in ("https", "git+https"):
            raise PlasmError(f"{place}: {_not_published(requirement.name)}")
        if "@" in url.netloc:
            raise PlasmError(f"{place}: the URL of `{requirement.name}` holds a secret")
        yield requirement


def _lines(project: Path) -> Iterator[tuple[str, str]]:
    """Each requirement of the project, and where it is written."""
    if (path := project / "pyproject.toml").is_file():
        try:
            document = tomllib.loads(path.read_text("utf-8-sig"))
        except ValueError as error:
            raise PlasmError(f"{path.name} is not TOML: {error}") from None
        uv = document.get("tool", {}).get("uv", {})
        elsewhere = set(map(canonicalize_name, uv.get("sources", ()))) - {_SELF}
        if uv.keys() & {"index", "index-url", "extra-index-url"}:
            raise PlasmError(f"{path.name}: only PyPI's packages can be deployed")
        for text in document.get("project", {}).get("dependencies", ()):
            name = canonicalize_name(re.split(r"[^\w.-]", str(text).strip())[0])
            if name in elsewhere:
                raise PlasmError(f"{path.name}: {_not_published(name)}")
            yield path.name, str(text)
    if (path := project / "requirements.txt").is_file():
        lines = path.read_text("utf-8-sig", "replace").splitlines()
        for number, line in enumerate(lines, 1):
            if text := re.sub(r"(^|\s)#.*|--hash[= ]\S+|\\$", "", line).strip():
                yield f"{path.name}:{number}", text

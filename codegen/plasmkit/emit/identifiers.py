"""Turns catalog names into valid Python identifiers, and numbers those that collide."""

from __future__ import annotations

import sys
from functools import lru_cache
from keyword import iskeyword
from unicodedata import normalize

from ..casing import runs, snake

# A build with nothing to do imports this module, and should not pay for `typing`.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping
    from typing import TypeVar

    Key = TypeVar("Key", bound=str | tuple[object, ...])

_DEVICES = frozenset({"con", "prn", "aux", "nul"}) | {
    f"{port}{number}" for port in ("com", "lpt") for number in range(10)
}
_MAX_STEM_LENGTH = 50


@lru_cache(maxsize=1 << 14)
def identifier(name: str, reserved: frozenset[str] = frozenset()) -> str:
    """A public snake-case identifier that is not among `reserved`."""
    result = snake(name)
    if not result.isidentifier():
        result = f"n_{result}"
    if iskeyword(result) or result == "self" or result in reserved:
        result += "_"
    return result


@lru_cache(maxsize=1 << 14)
def class_name(*names: str) -> str:
    """A public identifier with a capital for each word. Other capitals stay."""
    result = normalize("NFKC", "".join(map(_capitalised, names)))
    if not result.isidentifier():
        result = normalize("NFKC", f"N{result}")
    return f"{result}_" if iskeyword(result) else result


@lru_cache(maxsize=1 << 14)
def _capitalised(name: str) -> str:
    return "".join([run[0].upper() + run[1:] for run in runs(name)])


def module_name(name: str) -> str:
    """An identifier that every file system takes as the name of a file or folder."""
    return identifier(name, _DEVICES)


@lru_cache(maxsize=1 << 12)
def file_stem(name: str) -> str:
    """A module name short enough to leave room for a prefix, suffix and extension."""
    return module_name(snake(name)[:_MAX_STEM_LENGTH])


class Namespace:
    """Hands out names, each once. Earlier claims have the first choice.

    A name that is taken gets `separator` and a number. With `caseless`, names that differ
    only in case count as the same.
    """

    def __init__(
        self, taken: Iterable[str] = (), *, separator: str = "_", caseless: bool = False
    ) -> None:
        self._separator = separator
        self._caseless = caseless
        self._fold = _without_case if caseless else str
        self.taken = set(map(self._fold, taken) if caseless else taken)
        self._numbers: dict[str, int] = {}

    def __contains__(self, name: str) -> bool:
        return self._fold(name) in self.taken

    def lacks(self, names: Iterable[str]) -> bool:
        """Whether all these are free."""
        return self.taken.isdisjoint(map(self._fold, names))

    def claim(self, wishes: Mapping[Key, tuple[str, str]]) -> dict[Key, str]:
        """A name for each key, given how the catalog spells it and the name it wants.

        The outcome does not depend on the order of `wishes`. Of several that want one
        name, the one that is already spelt that way gets it.
        """
        wanted = {key: wish[1] for key, wish in wishes.items()}
        names = set(wanted.values())
        is_simple = len(names) == len(wanted) and not self._caseless
        if is_simple and self.taken.isdisjoint(names):
            self.taken |= names
            return wanted
        ranked = sorted(wishes, key=lambda k: (wishes[k][0] != wishes[k][1], k))
        granted = {
            k: self.take(wishes[k][1]) for k in ranked if wishes[k][1] not in self
        }
        granted |= {k: self.take(wishes[k][1]) for k in ranked if k not in granted}
        return {key: granted[key] for key in wishes}

    def take(self, *choices: str) -> str:
        """The first choice that is free, or else the last one with a number."""
        for name in choices:
            if (folded := self._fold(name)) not in self.taken:
                break
        else:
            base = name.rstrip("_")
            while folded in self.taken:
                self._numbers[base] = self._numbers.get(base, 1) + 1
                name = f"{base}{self._separator}{self._numbers[base]}"
                folded = self._fold(name)
        self.taken.add(folded)
        return name


def _without_case(name: str) -> str:
    return name.upper().casefold()


# The standard library of every Python that a project runs on, whichever one builds it.
_STANDARD = sys.stdlib_module_names | {
    *("aifc", "annotationlib", "asynchat", "asyncore", "audioop", "cgi", "cgitb"),
    *("chunk", "compression", "crypt", "distutils", "imghdr", "imp", "lib2to3"),
    *("mailcap", "msilib", "nis", "nntplib", "ossaudiodev", "pipes", "profiling"),
    *("smtpd", "sndhdr", "spwd", "sunau", "telnetlib", "test", "uu", "xdrlib"),
}
# The modules and distributions that a project may pull in, import or be installed by.
_NEIGHBOURS = {
    *("annotated_types", "anyio", "attr", "attrs", "certifi", "cytoolz", "eth_abi"),
    *("eth_hash", "eth_typing", "eth_utils", "h11", "hatchling", "httpcore2", "httpx2"),
    *("idna", "jinja2", "jsonschema", "jsonschema_specifications", "markupsafe"),
    *("minijinja", "opentelemetry", "parsimonious", "pip", "plasmkit", "pycryptodome"),
    *("pydantic", "pydantic_core", "referencing", "regex", "rpds", "rpds_py"),
    *("setuptools", "sniffio", "tlz", "toolz", "truststore", "typing_extensions"),
    *("standardwebhooks", "typing_inspection"),
}


def package_name(catalog_id: str) -> str:
    return module_name(catalog_id)


def project_name(catalog_id: str) -> str:
    """The name of a standalone package, which must not hide another at the top level."""
    name = package_name(catalog_id)
    return f"{name}_client" if name in _STANDARD or name in _NEIGHBOURS else name

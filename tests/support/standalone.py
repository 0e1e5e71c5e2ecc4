"""Projects from `plasmkit build --package`, used as if only they were installed."""

import functools
import importlib.metadata
import re
import subprocess
import sys
import tomllib
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).resolve().parents[2]
BYTECODE = ROOT / ".pytest_cache" / "bytecode"

_HIDE = """
import sys
from importlib.machinery import PathFinder, SourceFileLoader
from importlib.util import source_hash

class Loader(SourceFileLoader):
    "Files bytecode by the hash of its source, so that copies of a module share it."

    def shared(self, path):
        if not path.endswith(".pyc"):
            return path
        return {bytecode!r} + "/" + source_hash(self.get_data(self.path)).hex()

    def get_data(self, path):
        return super().get_data(self.shared(path))

    def set_data(self, path, data, **options):
        super().set_data(self.shared(path), data, **options)

    def path_stats(self, path):
        return super().path_stats(path) | dict(mtime=0)

class Finder(PathFinder):
    @classmethod
    def find_spec(cls, name, *rest):
        spec = None if name in {hidden!r} else super().find_spec(name, *rest)
        if spec and "._plasmkit" in name and type(spec.loader) is SourceFileLoader:
            spec.loader = Loader(name, spec.origin)
        return spec

sys.meta_path[sys.meta_path.index(PathFinder)] = Finder
sys.path[:0] = {paths!r}
assert not __import__("importlib.util").util.find_spec("plasmkit")
"""

USE_BOOKSHOP = """
import asyncio
import pickle
import sys
from datetime import date

import bookshop
from bookshop import OMIT, AsyncClient, Client, Rows, models


async def titles() -> list[str]:
    async with AsyncClient(base_url=sys.argv[1]) as shop:
        return [book.title async for book in shop.book.query()]


with Client(base_url=sys.argv[1]) as shop:
    rows: Rows[models.Book] = shop.book.query(genre=OMIT)
    books = rows.all()
    assert len(list(rows.pages())) > 1
    assert asyncio.run(titles()) == [book.title for book in books]

    author = shop.book.author(books[0])
    assert author and books[0] in shop.author.books(author).all()
    twin = pickle.loads(pickle.dumps(author))
    assert twin == author and not bookshop.problems(twin)
    assert bookshop.raw(twin) == bookshop.raw(author) is not None

    assert shop.run("Book($id)[title]", id=books[0].id) == [[{"title": books[0].title}]]
    assert shop.programs.in_stock(genre="gothic", since=1800)[0].year >= 1800
    order = shop.order.create(book_id=4, quantity=1, collect_on=date(2031, 3, 1))
    assert order.collect_on == date(2031, 3, 1)

    try:
        shop.book.get(999)
    except bookshop.NotFound as error:
        print(pickle.loads(pickle.dumps(error)).status)
    try:
        shop.run("b = Book(4)\\nb <<END\\n{{ b.title }}\\nEND")
    except bookshop.PlasmError as error:
        print(error)

assert not [name for name in sys.modules if name.split(".")[0] == "plasmkit"]
"""
BOOKSHOP_SAYS = (
    "404\nthis needs the `templates` extra, as minijinja is not installed:"
    " install bookshop as `bookshop[templates]`\n"
)


def metadata(folder):
    return tomllib.loads((folder / "pyproject.toml").read_text())["project"]


def readme_example(folder):
    text = (folder / "README.md").read_text(encoding="utf-8")
    [code] = re.findall(r"^```python\n(.*?)^```", text, re.M | re.S)
    return code


@functools.cache
def _needs(distribution):
    return list(map(Requirement, importlib.metadata.requires(distribution) or ()))


def pulled_in(requirements):
    """The distributions that installing these brings."""
    found, waiting = set(), [Requirement(text) for text in requirements]
    while waiting:
        each = waiting.pop()
        found.add(canonicalize_name(each.name))
        for need in _needs(each.name):
            extras = ({"extra": extra} for extra in ("", *each.extras))
            if not need.marker or any(map(need.marker.evaluate, extras)):
                waiting.append(need)
    return found


@functools.cache
def module_owners():
    """The distributions that install each top-level module."""
    return importlib.metadata.packages_distributions()


def modules_of(distributions):
    """The top-level modules of these distributions, and those of all the others."""
    owners = module_owners()
    theirs = {
        module
        for module, names in owners.items()
        if distributions & set(map(canonicalize_name, names))
    }
    return theirs, owners.keys() - theirs


def run_alone(folders, code, *arguments, extras=()):
    """What `code` prints when it can import only these projects and what they declare."""
    declared = [
        requirement
        for project in map(metadata, folders)
        for group in (
            project["dependencies"],
            *(project["optional-dependencies"][extra] for extra in extras),
        )
        for requirement in group
    ]
    hide = _HIDE.format(
        hidden=modules_of(pulled_in(declared))[1] | {"plasmkit"},
        paths=[str(folder / "src") for folder in folders],
        bytecode=str(BYTECODE),
    )
    command = [sys.executable, "-I", "-c", hide + code, *arguments]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout

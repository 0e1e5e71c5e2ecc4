"""Reading a reference as a Markdown renderer does, and trying what it shows."""

import ast
import inspect
import re
import textwrap
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

from markdown_it import MarkdownIt

import plasmkit
from plasmkit.emit.program_plans import Planner
from plasmkit.reports.reference.document import reference
from plasmkit.testing import FakeApi
from tests.support.checkers import assert_passes
from tests.support.generate import import_package, write_package

MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])


class Entry(NamedTuple):
    signature: str
    program: str | None = None
    example: str | None = None


def shown(token):
    """The text that a reader sees for an inline token."""
    return "".join(" " if "break" in t.type else t.content for t in token.children)


def fences(markdown, language):
    tokens = MARKDOWN.parse(markdown)
    return [t.content for t in tokens if t.type == "fence" and t.info == language]


def entries(markdown):
    """By the method's path from a client."""
    tokens, found, blocks = MARKDOWN.parse(markdown), {}, []
    for token, following in zip(tokens, tokens[1:] + tokens[:1], strict=True):
        if token.type == "heading_open":
            blocks = []
            if token.tag == "h3":
                found[shown(following)] = blocks
        elif token.type == "fence":
            blocks.append(token.content)
    return {path: Entry(*blocks) for path, blocks in found.items() if blocks}


def _heads(nodes):
    own = [n for n in nodes if n.decorator_list] or nodes
    return [(n.name, ast.dump(n.args), ast.dump(n.returns)) for n in own]


class Trial:
    """A catalog's reference, beside its package in `root`/generated."""

    def __init__(self, root, catalog):
        self.root, self.catalog = root, catalog
        self.folder = write_package(root / "generated", catalog, use_black=False)
        self.markdown = reference([(catalog, {})])
        self.entries = entries(self.markdown)
        self.package = import_package(self.folder)
        setup = fences(self.markdown.partition("\n### ")[0], "python")[0]
        examples = [
            f"def example_{number}() -> None:  # {path}\n"
            + textwrap.indent(entry.example, "    ")
            for number, (path, entry) in enumerate(self.entries.items())
            if entry.example
        ]
        script = root / f"use_{self.folder.name}.py"
        script.write_text("\n".join([setup, *examples]), encoding="utf-8")

    def generated(self):
        """The `def`s of each method in the package's own files, by its path."""
        client, found = self.package.Client(), {}
        waiting = list(client._resources)
        for attribute in waiting:  # It grows as nested resources are found.
            resource = type(attrgetter(attribute)(client))
            nested = getattr(resource, "_resources", ())
            waiting += [f"{attribute}.{name}" for name in nested]
            text = Path(inspect.getfile(resource)).read_text("utf-8")
            for node in ast.parse(text).body:
                if getattr(node, "name", None) == resource.__name__:
                    for each in node.body:
                        if isinstance(each, ast.FunctionDef):
                            path = f"{attribute}.{each.name}"
                            found.setdefault(path, []).append(each)
        return found

    def check_signatures_and_programs(self):
        generated, planner = self.generated(), Planner(self.catalog)
        assert generated.keys() == self.entries.keys()
        for path, entry in self.entries.items():
            nodes = ast.parse(entry.signature).body
            ours = [n for n in nodes if isinstance(n, ast.FunctionDef)]
            assert _heads(ours) == _heads(generated[path]), path
            call = ast.unparse(generated[path][-1].body[-1])
            if entry.program is None:
                assert (
                    "Every call fails"
                    in self.markdown.split(f"### `{path}`")[1].split("\n#")[0]
                )
            elif path.startswith("programs."):
                planner.plan(entry.program)
            elif re.match(r"return self\._(one|many)\(", call):
                assert entry.program.startswith("row.") or planner.plan(entry.program)
            else:
                # A module numbers its own entities.
                own, run = (re.sub(r"\be\d+\b", "e", t) for t in (entry.program, call))
                assert repr(own.strip()) in run and planner.plan(entry.program), path

    def failures(self):
        """Runs each example against a fake. Gives the errors, by method."""
        fake, found = FakeApi(self.package), {}
        client = self.package.Client(http_client=fake.http_client(), max_retries=0)
        for path, entry in self.entries.items():
            if entry.example is None:
                continue
            assert f"client.{path}(" in entry.example
            names = {"client": client, "models": self.package.models, "print": repr}
            try:
                exec(entry.example, names)
            except (plasmkit.PlasmError, AssertionError) as error:
                found[f"{self.catalog['id']} {path}"] = f"{error!r}\n{entry.example}"
        return found


def assert_examples_type_check(root):
    scripts = sorted(path.name for path in root.glob("use_*.py"))
    assert_passes("mypy", "--strict", *scripts, cwd=root)

"""Random edits to a `names.yaml`, and the check that they compile as a new import does."""

import re
import shutil

from plasmkit.builder.checking import load
from plasmkit.catalog import compiler
from plasmkit.catalog.sources import find
from plasmkit.emit.package import emit_package
from plasmkit.values.documents import dumps
from tests.support.project import Project, tree

_LINE = re.compile(r"(?m)^(?!#|\"?(?:entity|reply) )(.+): (\S+)$")


def random_edit(rng, text):
    """Renames a method, a relation, a schema or a type, in one of the ways that people do."""
    lines = list(_LINE.finditer(text))
    methods = [each[2] for each in lines if "." in each[2]]
    kind = rng.choice(["[A-Z]+ /", "[A-Z]+ /", "relation ", "schema ", "type "])
    line = rng.choice([each for each in lines if re.match(kind, each[1])] or lines)
    name, fresh = line[2], "".join(rng.choices("bcdfgklmz", k=4))
    if "." in name:
        resource, _, own = name.rpartition(".")
        other = rng.choice(methods).rpartition(".")[0]
        new = rng.choice(
            [
                f"{resource}.{fresh}",
                f"{other}.{own}_{fresh}",
                f"{fresh}.{own}",
                f"{resource}.{fresh}.getIt",
                f"class.{fresh}",
            ]
        )
    else:
        new = rng.choice([fresh.title(), "~" * ("~" in name) + f"A{fresh}"])
    return text[: line.start(2)] + new + text[line.end(2) :]


def import_into(folder, document):
    run = Project(folder.parent).run("import", str(document), "--out", folder.name)
    assert run.status == 0, run.err


def edit_at_random(rng, folder, count):
    """Keeps the edits that need no import. Returns the messages that refused the others."""
    file, refusals = folder / "names.yaml", []
    for _ in range(count):
        before = file.read_text("utf-8")
        file.write_text(random_edit(rng, before), "utf-8")
        if (loaded := load(find([folder])[0], keep=True)).catalog is None:
            refusals.append(loaded.diagnostics[0].message)
            file.write_text(before, "utf-8")
    return refusals


def assert_as_built(folder, package):
    """The package has just the files that a cold build of the catalog gives."""
    files = tree(package)
    del files[".plasmkit.json"]
    cold = emit_package(load(find([folder])[0]).catalog)
    assert files.keys() == cold.keys()
    assert [path for path in cold if files[path] != cold[path].text.encode()] == []


def assert_as_imported(folder, document, other):
    """The catalog compiles to the same as a copy of it, in `other`, that is imported again."""
    shutil.rmtree(again := other / folder.name, ignore_errors=True)
    shutil.copytree(folder, again)
    import_into(again, document)
    ours, diagnostics = load(find([folder])[0])
    theirs = compiler.load(find([again])[0]).catalog
    assert ours is not None, diagnostics
    assert [*ours] == [*theirs]
    for key in sorted(theirs, key=lambda key: key == "hash"):
        if isinstance(theirs[key], dict):  # So that a failure shows little.
            assert [*ours[key]] == [*theirs[key]], key
            for name, value in theirs[key].items():
                assert dumps(ours[key][name]) == dumps(value), (key, name)
        assert dumps(ours[key]) == dumps(theirs[key]), key

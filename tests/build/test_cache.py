"""A rebuild does little, and the cache never changes a result."""

import os
import shutil
from pathlib import Path

import pytest

import plasmkit
from plasmkit.builder import rebuild
from tests.support.project import edit, stamps, tree

CACHE = "hives/__pycache__/plasmkit-build.cache"
HEAVY = {"black", "jinja2", "jsonschema", "pydantic", "yaml", "importlib.metadata"}
BUILD = """
import sys
from plasmkit.cli import main
assert main(["build"]) == 0
print(*sys.modules)
"""


def loaded_by_a_build(project):
    run = project.python("-c", BUILD)
    assert run.status == 0, run.err
    return HEAVY & set(run.out.split())


def test_the_compiler_loads_only_when_an_input_or_tool_has_changed(project):
    # `python -c` imports from the project first, so this copy is the one in use.
    tools = project.root / "plasmkit"
    shutil.copytree(Path(plasmkit.__file__).parent, tools)
    domain = project.catalog()
    assert loaded_by_a_build(project)
    os.utime(domain)
    assert not loaded_by_a_build(project)

    with open(tools / "emit/package.py", "a") as source:
        source.write("# changed\n")
    assert loaded_by_a_build(project)
    (project.root / "black-99.0.dist-info").mkdir()
    assert loaded_by_a_build(project)
    assert not loaded_by_a_build(project)


def test_a_build_with_nothing_to_do_loads_neither_json_nor_dataclasses(project):
    project.catalog()
    project.python("-c", BUILD)
    loaded = set(project.python("-c", BUILD).out.split())
    assert "plasmkit.builder.cache" in loaded
    assert not loaded & {"json", "dataclasses", "plasmkit.builder.rebuild"}


def test_an_unchanged_build_writes_nothing_and_repeats_its_warnings(project):
    edit(project.catalog(), "version: 1", "version: 1\ncolour: red")
    first = project.build()
    before = stamps(project.root)
    second = project.build()
    assert second.out == "generated/hives: up to date\n"
    assert "warning" in second.err
    assert first.err == "[1/1] building hives\n" + second.err
    assert stamps(project.root) == before


def test_an_edit_that_changes_no_output_rewrites_none(project):
    domain = project.catalog()
    project.build()
    before = stamps(project.out)
    edit(domain, "version: 1", "version: 1  # a comment")
    assert "up to date" in project.build().out
    del before[project.out / CACHE]
    assert before.items() <= stamps(project.out).items()


def test_an_edit_that_keeps_size_and_time_is_noticed(project):
    domain = project.catalog(description="A box.")
    project.build()
    stat = domain.stat()
    edit(domain, "A box.", "A jar.")
    os.utime(domain, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    assert "built" in project.build().out


def test_a_file_that_goes_during_a_build_is_written_again(project, monkeypatch):
    domain = project.catalog(entities=("Hive", "Bee"))
    project.build()
    module, generate = project.out / "hives/resources/bee.py", rebuild.generate
    text = module.read_bytes()

    def generate_then_delete(*args, **options):
        generated = generate(*args, **options)
        assert "resources/bee.py" in generated.reused
        module.unlink()
        return generated

    monkeypatch.setattr(rebuild, "generate", generate_then_delete)
    edit(domain, "A box.", "A crate.")
    project.build()
    assert module.read_bytes() == text


def test_a_new_overlay_is_noticed(project):
    overlay = project.catalog().with_name("overlay.yaml")
    project.build()
    overlay.write_text("domain: {entities: {Hive: {description: A skep.}}}\n")
    project.build()
    assert any(b"A skep." in data for data in tree(project.out).values())


def test_reuse_gives_the_bytes_of_a_cold_build(project):
    mappings = project.catalog(entities=["Hive", "Bee"]).with_name("mappings.yaml")
    project.build()
    for path in (project.out / "hives").rglob("*.py"):
        if "bee" in path.name:
            path.write_text("# edited by hand\n")
    edit(mappings, "value: hives", "value: boxes")
    project.build()
    project.build("--out", "cold")
    assert tree(project.out) == tree(project.root / "cold")


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[: len(data) // 2],
        lambda data: b"\xff\x00" + data,
        lambda data: data.replace(b"warning", b"warming"),
        lambda data: b"0" + data[1:],
    ],
    ids=["empty", "torn", "binary", "still readable", "another version"],
)
def test_a_damaged_cache_counts_as_absent(project, damage):
    edit(project.catalog(), "version: 1", "version: 1\ncolour: red")
    first = project.build()
    cache = project.out / CACHE
    good = cache.read_bytes()
    cache.write_bytes(damage(good))
    assert project.build().err == first.err
    assert cache.read_bytes() == good

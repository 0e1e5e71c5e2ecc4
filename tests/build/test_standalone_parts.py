"""A standalone package carries each part of the runtime that its calls reach, and no other."""

import ast
import json
from importlib.util import resolve_name

import pytest

from plasmkit.emit import vendor
from tests.openapi.documents import (
    FILE,
    INT,
    TEXT,
    array,
    content,
    document,
    obj,
    offering,
    op,
    query,
    ref,
)
from tests.support.project import edit
from tests.support.standalone import run_alone

BEE, STUB = ref("Bee"), "This part of the runtime is left out"
COUNT = op(obj(total=INT))
NEXT = obj(data=array(BEE), next_cursor=TEXT)
LINKED = content(array(BEE)) | {"headers": {"Link": {"schema": TEXT}}}
# By package: its operations, a call, and the optional modules that it needs.
CASES = {
    "plain": ({"GET /profile": COUNT}, "profile.get()", set()),
    "streamed": (
        {"GET /hum": op(content(BEE, "text/event-stream"))},
        "hum.get().__iter__().__next__()",
        {"streaming"},
    ),
    "filed": (
        {"GET /photo": op(content(FILE, "image/png"))},
        "photo.get().read()",
        {"downloads"},
    ),
    "untyped": ({"GET /photo": op({})}, "photo.get().read()", {"downloads"}),
    "styled": (
        {
            "GET /profile": op(
                obj(total=INT), query("by", obj(a=INT), style="deepObject")
            )
        },
        "profile.get(by={'a': 1})",
        {"styles"},
    ),
    "bounded": (
        {"GET /profile": op(obj(total=INT), query("n", INT | {"minimum": 1}))},
        "profile.get(n=1)",
        {"constraints"},
    ),
    "counted": (
        {"GET /bees": op(array(BEE), query("page", INT), query("per_page", INT))},
        "bees.list().first()",
        {"counter"},
    ),
    "cursored": (
        {"GET /cells": op(NEXT, query("cursor"))},
        "cells.list().all()",
        {"cursor"},
    ),
    "after": (
        {
            "GET /bees": op(
                array(BEE), query("starting_after", INT), query("limit", INT)
            )
        },
        "bees.list().first()",
        {"row_cursor", "counter"},
    ),
    "linked": (
        {"GET /bees": {"responses": {"200": LINKED}}},
        "bees.list().all()",
        {"link"},
    ),
    "formats": (
        {
            "PUT /profile": op(
                obj(total=INT), body=offering(application_json=TEXT, image_png=FILE)
            )
        },
        "profile.update(body=b'PNG')",
        {"media_types"},
    ),
    "hydrated": (
        {"GET /bees": op(array(BEE)), "GET /bees/{id}": op(BEE)},
        "bees.list().hydrated().all()",
        {
            "relations",
            "link",
        },  # A list with no parameters follows a `Link` if one comes.
    ),
}
CALL = """
import httpx2

def answer(request):
    if request.url.path == "/photo":
        return httpx2.Response(200, content=b"PNG", headers={"content-type": "image/png"})
    if request.url.path == "/hum":
        headers = {"content-type": "text/event-stream"}
        return httpx2.Response(200, text='data: {"id": 1}\\n\\n', headers=headers)
    bodies = {"/profile": {"total": 1}, "/bees": [{"id": 1}], "/cells": {"data": [{"id": 1}]}}
    return httpx2.Response(200, json=bodies.get(request.url.path, {"id": 1}))

def client(name):
    exec(f"from {name} import *; Stream[int], Event[int]", {})
    http = httpx2.Client(transport=httpx2.MockTransport(answer))
    return __import__(name).Client(http_client=http)
"""


def import_as(project, name, operations):
    source = document(operations, {"Bee": obj("id", id=INT, name=TEXT)})
    (project.root / "api.json").write_text(json.dumps(source))
    run = project.run("import", "api.json", "--out", f"catalogs/{name}")
    assert run.status == 0, run


def test_an_import_carries_what_its_calls_reach(project):
    folders, code = [], CALL
    for name, (operations, call, _) in CASES.items():
        import_as(project, name, operations)
        project.build("--package", f"catalogs/{name}")
        folders.append(project.root / "packages" / name)
        code += f"assert client({name!r}).{call}\n"
    run_alone(folders, code)
    optional = {"plan"}.union(*(c[2] for c in CASES.values()))
    for folder in folders:
        paths = folder.glob("src/*/_plasmkit/**/*.py")
        carried = {path.stem for path in paths if STUB not in path.read_text("utf-8")}
        assert carried & optional == CASES[folder.name][2], folder.name


def test_a_program_has_what_the_language_itself_needs(project):
    import_as(project, "api", {"GET /bees": op(array(BEE))})
    (project.root / "catalogs/api/package.yaml").write_text("run: true")
    project.build("--package")
    code = CALL + "print(client('api').run('Bee.limit($n)[id]', n=1))"
    each = "b = Bee.limit(1)\nb => b.filter{id=_.id}.aggregate(n=count).n * 2"
    code += f"\nprint(client('api').run({each!r}))"
    printed = run_alone([project.root / "packages/api"], code)
    assert printed == "[[{'id': 1}]]\n[[{'value': 2}]]\n"


@pytest.mark.parametrize("part", [None, *vendor._PARTS])
def test_no_module_imports_on_loading_what_is_left_out(part):
    files = vendor.vendored_files([part] if part else [])
    whole = {path for path, text in files.items() if STUB not in text}
    for path in whole:
        package = ".".join(["copy", *path.split("/")[:-1]])
        lines = files[path].splitlines()
        for line in (each for each in lines if each.startswith("from .")):
            module = resolve_name(line.split()[1], package)
            stem = "/".join(module.split(".")[1:])
            assert {f"{stem}.py", f"{stem}/__init__.py".lstrip("/")} & whole, path
    for path in files.keys() - whole:
        ast.parse(files[path])


def test_an_edit_to_names_yaml_renames_a_standalone_package(project):
    import_as(project, "api", {"GET /bees/{id}": op(BEE)})
    edit(project.root / "catalogs/api/names.yaml", "bees.get", "bees.fetch")
    assert project.run("build", "--package").status == 0
    modules = (project.root / "packages").rglob("bees.py")
    assert any("def fetch(" in path.read_text() for path in modules)

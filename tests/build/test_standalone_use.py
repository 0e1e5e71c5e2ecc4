"""A standalone package runs with only what it declares, and beside others."""

import ast
import subprocess
import sys

import pytest

from examples.bookshop.server import serve
from tests.emit.support import Catalog
from tests.emit.test_replies import DOMAIN, MAPPINGS
from tests.support.generate import write_catalog
from tests.support.project import Project
from tests.support.standalone import (
    BOOKSHOP_SAYS,
    ROOT,
    USE_BOOKSHOP,
    metadata,
    readme_example,
    run_alone,
)

SIZE = {
    "type": "object",
    "properties": {"width": {"type": "integer", "minimum": 1}},
    "required": ["width"],
}
CREATE = """
import httpx2, bee_hives, bookshop

http = httpx2.Client(transport=httpx2.MockTransport(lambda _: httpx2.Response(204)))
client = bee_hives.Client(http_client=http, token="t")
try:
    client.hive.create(size={"width": 0})
except bee_hives.ArgumentError as error:
    assert not isinstance(error, bookshop.PlasmError)
    print(error)
try:
    client.hive.create(size={"width": 1}).id
except bee_hives.FieldError as error:
    print(error)
"""
SHAPES = """
import httpx2, demo, ferries

def client(package, **reply):
    transport = httpx2.MockTransport(lambda _: httpx2.Response(200, **reply))
    http = httpx2.Client(transport=transport)
    return package.Client(http_client=http, base_url="http://127.0.0.1:9", token="t")

note = {"id": "n", "parts": [{"type": "song"}], "price": "1.10", "blob": ""}
note = client(demo, json=note).note.get("n")
assert demo.models.Note.model_validate(note.model_dump()).price == note.price
print(type(note.parts[0]).__name__, note.parts[0].tag, note.price)
page = next(client(ferries, json={"data": [{"id": 1}], "total": "7"}).trip.list().pages())
print(page.body.total)
desk = client(ferries, content=b"%PDF", headers={"Content-Type": "application/pdf"}).desk
print(desk.timetable(day="1", form="a", accept="application/pdf").read().decode())
"""
BESIDE_PLASMKIT = """
import sys
sys.path[:0] = sys.argv[1:]
import bee_hives, plasmkit
from plasmkit.testing import FakeApi

assert set(plasmkit.__all__) < set(bee_hives.__all__)
assert not [n for n in plasmkit.__all__ if getattr(bee_hives, n) is getattr(plasmkit, n)]

fake = FakeApi(bee_hives)
client = bee_hives.Client(http_client=fake.http_client(), strict=True)
photo = bee_hives.Attachment(b"bee", "image/png")
fake.set_rows("hive_get", [{"id": 3, "photo": photo}])
assert client.hive.get(3).photo == photo
assert client.hive.create(size={"width": 2}).size.width == 2
fake.set_error("hive_get", 404)
try:
    client.hive.get(3)
except bee_hives.NotFound:
    print([call.capability for call in fake.calls])
"""


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("standalone"))
    hives = Catalog(size={"type": "json", "x-schema": SIZE}, blob={"type": "blob"})
    hives.domain["auth"] = {"scheme": "bearer_token", "env": "HIVE_KEY"}
    hives.entity("Hive", {"size": "size", "photo": "blob"})
    hives.capability("hive_get", "get", "Hive")
    hives.capability("hive_create", "create", "Hive", {"size": "size"})
    folder = write_catalog(project.root, *hives.texts(), "bee-hives")
    project.build("--package", ROOT / "catalogs/bookshop", folder)
    return project.root / "packages"


def test_a_client_does_everything_without_plasmkit(packages):
    folder = packages / "bookshop"
    needed = {each.partition(">")[0] for each in metadata(folder)["dependencies"]}
    assert needed == {
        "h11",
        "httpcore2",
        "httpx2",
        "pydantic",
        "pydantic-core",
        "typing-extensions",
    }
    with serve() as url:
        assert run_alone([folder], USE_BOOKSHOP, url) == BOOKSHOP_SAYS


def test_the_extra_that_is_named_brings_templates(packages):
    with serve() as url:
        code = USE_BOOKSHOP.replace('shop.run("b =', 'print(shop.run("b =')
        code = code.replace('\\nEND")', '\\nEND")[0][0]["content"].strip())')
        code += "print(Client(base_url=sys.argv[1]).book.get(4).title)"
        printed = run_alone([packages / "bookshop"], code, url, extras=["templates"])
    _, rendered, title = printed.splitlines()
    assert rendered == title


def test_the_readme_says_how_to_start(packages, monkeypatch):
    folder = packages / "bookshop"
    with serve() as url:
        monkeypatch.setenv("PLASM_BOOKSHOP_BASE_URL", url)
        assert run_alone([folder], readme_example(folder)).count("title=") == 5
    assert "`HIVE_KEY`" in (packages / "bee_hives/README.md").read_text()
    assert "client.hive.get(1)" in readme_example(packages / "bee_hives")


def test_two_packages_share_a_process_and_each_speaks_of_itself(packages):
    printed = run_alone([packages / "bee_hives", packages / "bookshop"], CREATE)
    assert "width" in printed and "must be at least 1" in printed
    assert "see bee_hives.raw" in printed


def test_fake_api_answers_a_standalone_client(packages):
    command = [sys.executable, "-c", BESIDE_PLASMKIT, packages / "bee_hives/src"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.stdout == "['hive_get', 'hive_create', 'hive_get']\n", done.stderr


def test_shapes_unions_and_replies_work_without_plasmkit(project):
    folder = write_catalog(project.root, DOMAIN, MAPPINGS)
    project.build("--package", folder, ROOT / "tests/catalog/ferries")
    folders = [project.root / "packages" / name for name in ("demo", "ferries")]
    assert run_alone(folders, SHAPES).split() == [
        "Unknown",
        "song",
        "1.10",
        "7",
        "%PDF",
    ]
    for each in folders:
        ast.parse(readme_example(each))

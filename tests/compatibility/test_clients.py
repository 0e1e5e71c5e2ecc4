"""Packages that an earlier release generated run, and type-check, on today's runtime."""

import asyncio
import importlib
import json
import re

import httpx2
import pytest

import plasmkit
from examples.bookshop.server import serve
from plasmkit.abi import v1
from plasmkit.testing import FakeApi
from tests.emit.support import assert_passes
from tests.support.generate import import_package
from tests.support.project import Project, edit

PET = {"name": "Rex", "bornAt": "2020-01-02T00:00:00Z", "contact": {"phone": "1"}}
PEN = {"id": 1, "site": "north", "number": 7, "pet": PET, "home": {"tree": "oak"}}


@pytest.fixture
def caller(frozen):
    parent = import_package(frozen / "clients")
    return importlib.import_module(f"{parent.__name__}.caller")


def test_the_bookshop_client_calls_the_shop(caller):
    with serve() as url:
        caller.shop(url)
        asyncio.run(caller.shop_awaited(url))


def test_nested_types_unions_and_compound_keys_travel_as_they_did(caller):
    sent = []

    def answer(request):
        sent.append((request.url.path, request.content and json.loads(request.content)))
        replies = {"c2": [PEN], "c3": {"id": "v1"}}
        return httpx2.Response(200, json=replies.get(sent[-1][0][1:3], PEN))

    transport = httpx2.MockTransport(answer)
    caller.visit(caller.pens.Client(http_client=httpx2.Client(transport=transport)))
    assert sent[:2] == [
        ("/c0/north/7", b""),
        (
            "/c3",
            {
                "tags": ["a", "b"],
                "pet": {"name": "Rex", "extra": [1, {"x": None}]},
                "to": {"city": "Bath", "zip-code": "BA1"},
                "reason": {"by": "vet", "pet": {"name": "Tom"}},
            },
        ),
    ]
    http = httpx2.AsyncClient(transport=transport)
    asyncio.run(caller.visit_awaited(caller.pens.AsyncClient(http_client=http)))
    assert sent[-1][0] == "/c1/north/7"


def test_a_stand_in_takes_a_frozen_package(caller):
    fake = FakeApi(caller.bookshop)
    fake.set_rows("book_get", [{"id": 3, "title": "Emma"}])
    client = caller.bookshop.Client(http_client=fake.http_client())
    assert client.book.get(3).title == "Emma"


def test_the_clients_and_their_caller_type_check(frozen):
    assert_passes("mypy", "--strict", "clients", cwd=frozen)


def test_every_name_of_the_abi_is_used_by_a_frozen_client(frozen):
    code = "".join(path.read_text() for path in frozen.glob("clients/**/*.py"))
    lists = re.findall(r"from plasmkit\.abi\.v1 import (\([^)]*|.*)", code)
    assert set(re.findall(r"\w+", " ".join(lists))) == set(v1.__all__)


def test_a_package_from_a_newer_release_says_so(frozen):
    edit(frozen / "clients/pens/_catalog.py", '"0.1.0"', '"999.0.0"')
    with pytest.raises(plasmkit.CatalogError, match="newer than the installed"):
        import_package(frozen / "clients/pens")


def test_a_bookmark_resumes(caller, frozen):
    bookmark = (frozen / "bookmark.txt").read_text()
    with serve() as url, caller.bookshop.Client(base_url=url) as client:
        books = client.book.query()
        rest = [row for page in books.pages(after=bookmark) for row in page.rows]
        assert rest and rest == books.all()[5:]
        with pytest.raises(plasmkit.ArgumentError, match="a newer plasmkit"):
            list(books.pages(after="WzJd"))  # [2]


def test_a_build_replaces_the_files_that_an_old_manifest_lists(frozen):
    project, package = Project(frozen), frozen / "clients/bookshop"
    (frozen / "catalogs/bookshop/programs/in_stock.plasm").unlink()
    (package / "notes.txt").write_text("Mine.")
    edit(package / ".plasmkit.json", '"manifest_version": 1', '"manifest_version": 2')
    refused = project.run("build", "--out", "clients")
    assert refused.status == 1 and "a newer plasmkit" in refused.err
    edit(package / ".plasmkit.json", '"manifest_version": 2', '"manifest_version": 1')
    project.build("--out", "clients")
    assert not (package / "_ir/_programs.json").exists()
    assert (package / "notes.txt").read_text() == "Mine."

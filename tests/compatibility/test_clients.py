"""Catalogs and callers written for the last release work on a fresh build."""

import asyncio
import hashlib
import importlib
import json
import shutil

import httpx2
import pytest

import plasmkit
from examples.bookshop.server import serve
from plasmkit.testing import FakeApi
from plasmkit.version import PACKAGE_STAMP
from tests.compatibility.conftest import FROZEN
from tests.support.checkers import assert_passes
from tests.support.generate import import_package
from tests.support.project import Project, edit, tree

PET = {"name": "Rex", "bornAt": "2020-01-02T00:00:00Z", "contact": {"phone": "1"}}
PEN = {"id": 1, "site": "north", "number": 7, "pet": PET, "home": {"tree": "oak"}}


@pytest.fixture(scope="module")
def upgraded(tmp_path_factory):
    """The frozen project, with its packages built again in place."""
    root = shutil.copytree(FROZEN, tmp_path_factory.mktemp("upgraded") / "project")
    Project(root).build("catalogs", "more-catalogs", "--out", "clients")
    return root


@pytest.fixture
def caller(upgraded):
    parent = import_package(upgraded / "clients")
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


def test_a_stand_in_takes_the_package(caller):
    fake = FakeApi(caller.bookshop)
    fake.set_rows("book_get", [{"id": 3, "title": "Emma"}])
    client = caller.bookshop.Client(http_client=fake.http_client())
    assert client.book.get(3).title == "Emma"


def test_the_clients_and_their_caller_type_check(upgraded):
    assert_passes("mypy", "--strict", "clients", cwd=upgraded)


@pytest.mark.parametrize("name", ["bookshop", "pens"])
def test_a_package_of_the_last_release_asks_to_be_built_again(frozen, name):
    with pytest.raises(plasmkit.CatalogError, match=f"{name} .* build it again"):
        import_package(frozen / "clients" / name)


@pytest.mark.parametrize("stamp", ["999.0.0+0", f"{plasmkit.__version__}+0"])
def test_so_does_one_with_any_other_stamp(upgraded, tmp_path, stamp):
    package = shutil.copytree(upgraded / "clients/pens", tmp_path / "pens")
    edit(package / "_catalog.py", PACKAGE_STAMP, stamp)
    with pytest.raises(plasmkit.CatalogError, match="build it again"):
        import_package(package)


def test_the_stamp_changes_with_what_is_generated(upgraded):
    files = tree(upgraded / "clients")
    built = repr(sorted(files.items())).replace(PACKAGE_STAMP, "")
    digest = hashlib.sha256(built.replace(plasmkit.__version__, "").encode())
    due = digest.hexdigest()[:8]
    advice = f"End PACKAGE_STAMP in version.py with +{due}, and run `make stubs`."
    assert PACKAGE_STAMP.endswith(f"+{due}"), advice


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

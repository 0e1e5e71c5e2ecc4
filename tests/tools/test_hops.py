"""Rows that the tools reach through another row: embedded, or by a hop."""

import json

import httpx2
import pytest

from plasmkit.tools import Toolbox
from tests.support.generate import write_catalog
from tests.support.state import migrated
from tests.support.tools import Talk

DOMAIN = """
version: 1
http_backend: http://127.0.0.1:9
auth: {scheme: bearer_token, env: LIBRARY_TOKEN}
values:
  text: {type: string, string_semantics: short}
  packed: {type: base64}
  shelf: {type: entity_ref, target: Shelf}
entities:
  Shelf:
    fields:
      id: {value_ref: text, required: true}
      sign: {value_ref: packed}
      above: {value_ref: shelf}
    relations:
      books:
        target: Book
        cardinality: many
        materialize: {kind: query_scoped, capability: book_query, param: shelf}
  Book:
    fields: {id: {value_ref: text, required: true}, genre: {value_ref: text}}
capabilities:
  shelf_query: {kind: query, entity: Shelf}
  book_get: {kind: get, entity: Book}
  book_delete: {kind: delete, entity: Book}
  book_query:
    kind: query
    entity: Book
    provides: [id]
    parameters:
      - {name: shelf, value_ref: text, required: true, role: scope}
      - {name: genre, value_ref: text}
"""
MAPPINGS = {
    "shelf_query": {"x-route": "GET /shelves", "x-security": []},
    "book_query": {"x-route": "GET /shelves/{shelf}/books"},
    "book_get": {"x-route": "GET /books/{id}"},
    "book_delete": {"x-route": "DELETE /books/{id}"},
}
REPLIES = {
    "/shelves": [{"id": "a", "above": {"id": "Yg==", "sign": "VE9ETw=="}}],
    "/shelves/a/books": [{"id": "1"}],
    "/books/1": {"id": "1", "genre": "verse"},
}


@pytest.fixture
def talk(tmp_path, monkeypatch):
    monkeypatch.setenv("LIBRARY_TOKEN", "sesame-0123456789")
    folder = write_catalog(tmp_path, DOMAIN, json.dumps(MAPPINGS), "library")
    server = httpx2.MockTransport(
        lambda r: httpx2.Response(200, json=REPLIES[r.url.path])
    )
    options = {"library": {"http_client": httpx2.Client(transport=server)}}
    with Toolbox(folder, state=migrated(tmp_path / "state"), options=options) as tools:
        yield Talk(tools, "Shelf", "Book", api="library")


def test_an_embedded_row_is_text_but_for_its_key(talk):
    text = talk.plasm("Shelf[above]").text
    assert '{"id":"Yg==","sign":"TODO"}' in text


@pytest.mark.parametrize(
    "program",
    ["Shelf.books", "Shelf[books[id]]", "Shelf => {ids: _.books.limit(2).id}"],
)
def test_a_dry_run_knows_that_a_hop_needs_a_secret(talk, monkeypatch, program):
    monkeypatch.delenv("LIBRARY_TOKEN")
    assert "LIBRARY_TOKEN" not in talk.dry_run("Shelf").text
    assert "set LIBRARY_TOKEN" in talk.dry_run(program).text


@pytest.mark.parametrize(
    "steps", [".books{genre=%s}", " => _.books{genre=%s}.limit(5)"]
)
def test_an_ignored_filter_shows_once_a_get_gives_its_field(talk, steps):
    program = f"x = Shelf{steps}\nx.filter{{genre!=null}} => _.delete()"
    assert "filter_ignored" in talk.plasm(program % '"crime"').text
    assert "1 row" in talk.plasm(program % '"verse"').text

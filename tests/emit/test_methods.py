"""Each shape of method reaches its capability, in both clients."""

import asyncio
import inspect
from collections.abc import Mapping
from datetime import date
from typing import Any, get_args, get_type_hints

import pytest

import plasmkit
from tests.emit.shop import required, shop
from tests.emit.support import Api, Catalog


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    return shop().generate(tmp_path_factory.mktemp("shop"))


def test_a_simple_key_is_an_id_or_a_row(package):
    api = Api({"id": 7, "title": "Gears"})
    issues = api.client(package).issue
    for key in 7, package.models.IssueId(7), issues.get(7):
        assert isinstance(issues.delete(key), plasmkit.Reply)
        assert api.request.url.path.endswith("/7")


def test_a_compound_key_is_a_row_or_its_parts(package):
    api = Api({"id": 1, "owner": "ada", "slug": "engine"})
    repos = api.client(package).repo
    row = repos.lookup(owner="ada", slug="engine")
    assert repos.get(row) == row
    assert api.request.url.path.endswith("/ada/engine")
    with pytest.raises(plasmkit.ArgumentError, match="slug"):
        repos.get(owner="ada")


def test_omitted_differs_from_null(package):
    api = Api()
    api.client(package).issue.create(title="Gears", assignee=None)
    assert api.body == {"title": "Gears", "assignee": None}


def test_a_write_can_give_many_rows(package):
    rows = Api([{"id": 1}, {"id": 2}]).client(package).issue.split(7)
    assert [row.id for row in rows] == [1, 2]


def test_a_relation_offers_the_arguments_that_it_leaves_unbound(package):
    api = Api([{"id": "n1"}])
    notes = api.client(package).issue.notes
    assert list(inspect.signature(notes).parameters) == ["issue", "fetch", "sort_by"]
    rows = notes(package.models.Issue(id=7, title="Gears"), sort_by="age").all()
    assert rows == [package.models.Note(id="n1")]
    assert api.query == {"issue": "7", "sortBy": "age"}


def test_structured_arguments(package):
    api, models = Api(), package.models
    billing = {"city": "Bath", "zip-code": "BA1"}
    card = models.UserPayCard(amount=5, held_by=3, billing=billing)
    to = models.UserPayTo(city="York")
    api.client(package).user.pay(1, to=to, with_=[card, models.UserPayCash()])
    assert api.body == {
        "to": {"city": "York"},
        "with": [
            {"paidBy": "card", "amount": 5, "heldBy": 3, "billing": billing},
            {"paidBy": "cash"},
        ],
    }
    assert b'"amount":5,' in api.request.content


def test_an_open_capability_takes_a_mapping(tmp_path):
    catalog = Catalog().entity("Item").capability("item_create", "create", "Item")
    api = Api()
    create = api.client(catalog.generate(tmp_path)).item.create
    assert get_args(get_type_hints(create)["input"])[0] == Mapping[str, Any]
    create(input={"a": [1]})
    assert api.body == {"a": [1]}


def test_a_relations_own_parameters_keep_their_names(tmp_path):
    link = {"kind": "query_scoped", "capability": "item_list", "param": "box"}
    items = {"target": "Item", "cardinality": "many", "materialize": link}
    catalog = Catalog().entity("Box", relations={"items": items}).entity("Item")
    catalog.capability("item_list", "query", "Item", {"box": "int", "fetch": "text"})
    package, api = catalog.generate(tmp_path), Api([])
    api.client(package).box.items(package.models.Box(id=1), fetch_="all").all()
    assert api.query == {"box": "1", "fetch": "all"}


def test_an_embedded_relation_offers_the_arguments_of_its_fallback(tmp_path):
    link = {
        "kind": "prefer_from_parent_get",
        "path": [{"key": "items"}, {"wildcard": True}],
        "fallback": {"kind": "query_scoped", "capability": "item_list", "param": "box"},
    }
    items = {"target": "Item", "cardinality": "many", "materialize": link}
    catalog = Catalog().entity("Box", relations={"items": items}).entity("Item")
    catalog.capability("item_get", "get", "Item", {"shelf": required("text")})
    parameters = {"box": "int", "shelf": "text", "sortBy": "text"}
    catalog.capability("item_list", "query", "Item", parameters)
    package, api = catalog.generate(tmp_path), Api([])
    follow, box = api.client(package).box.items, package.models.Box(id=1)
    assert list(inspect.signature(follow).parameters)[2:] == ["shelf", "sort_by"]
    follow(box, shelf="top", sort_by="age").all()
    assert api.query == {"box": "1", "shelf": "top", "sortBy": "age"}
    with pytest.raises(plasmkit.ArgumentError, match="sortBy"):
        follow(box, sort_by=3)


def test_the_async_client_awaits_all_but_lists(package):
    api = Api({"id": 7, "title": "Gears", "author_id": 7})
    client = api.async_client(package)

    async def use():
        author = await client.issue.author(await client.issue.get(7))
        api.reply = [api.reply]
        return author, [row.title async for row in client.issue.list()]

    author, titles = asyncio.run(use())
    assert (type(author), titles) == (package.models.User, ["Gears"])


def test_id_types(package):
    models = package.models
    assert models.IssueId.__supertype__ is int
    assert models.NoteId.__supertype__ is str
    assert models.ProfileId is models.UserId
    assert models.DayId is date
    assert models.Issue.model_fields["author_id"].annotation == models.UserId | None


def test_ids_that_refer_to_each_other(tmp_path):
    catalog = Catalog()
    for entity, target in ("A", "B"), ("B", "A"), ("C", "A"), ("D", "D"):
        catalog.entity(entity, {"id": f"{target}_ref"}, abstract=True)
    models = catalog.generate(tmp_path).models
    assert models.CId is models.AId
    assert len({models.AId, models.BId, models.DId}) == 3
    assert models.C(id="x").id == "x"

"""`x-resource` arranges methods in a tree, whatever their entities."""

import asyncio
import json
from unittest import mock

import pytest

from plasmkit.testing import FakeApi
from tests.support.checkers import assert_passes
from tests.support.generate import generate_from
from tests.support.project import Project

DOMAIN = """
version: 1
http_backend: http://127.0.0.1:9
x-schemas:
  Shed: {type: object, required: [id], properties: {id: {type: integer}}}
  Rake: {type: object, required: [id], properties: {id: {type: string}}}
entities:
  Shed:
    x-resource: garden.sheds
    x-shapes: [Shed]
    relations:
      rakes:
        target: Rake
        cardinality: many
        materialize: {kind: query_scoped_bindings, capability: rake_query, bindings: {shed: id}}
  Rake: {x-shapes: [Rake]}
capabilities:
  shed_get: {kind: get, entity: Shed, x-returns: Shed}
  shed_query: {kind: query, entity: Shed, x-name: list, x-returns: [Shed]}
  rake_get: {kind: get, entity: Rake, x-returns: Rake}
  rake_lend: {kind: action, entity: Rake, x-resource: garden.sheds, x-returns: Rake}
  rake_query:
    kind: query
    entity: Rake
    x-resource: garden.sheds.rakes
    x-name: list
    parameters: [{name: shed, x-schema: integer, required: true}]
    x-returns: [Rake]
  rake_delete: {kind: delete, entity: Rake, x-resource: close.import}
"""
MAPPINGS = """
shed_get: {x-route: "GET /sheds/{id}"}
shed_query: {x-route: GET /sheds}
rake_get: {x-route: "GET /rakes/{id}"}
rake_lend: {x-route: "POST /rakes/{id}/lend"}
rake_query: {x-route: "GET /sheds/{shed}/rakes"}
rake_delete: {x-route: "DELETE /rakes/{id}"}
"""


def write(folder, domain=DOMAIN):
    folder.mkdir(parents=True)
    (folder / "domain.yaml").write_text(domain)
    (folder / "mappings.yaml").write_text(MAPPINGS)
    return folder


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("nested"))
    write(project.root / "catalogs/yard")
    return project


@pytest.fixture(scope="module")
def yard(project):
    return generate_from(project.root, project.root / "catalogs/yard")


def test_each_level_is_loaded_when_it_is_first_used(project):
    project.build()
    code = """if True:
        import sys
        from generated import yard
        yard.Client().garden.sheds
        print(*sorted(m.rpartition(".")[2] for m in sys.modules if "yard.resources." in m))
    """
    assert project.python("-c", code).out == "garden garden_sheds\n"
    assert_passes("mypy", "--strict", "generated", cwd=project.root)


def test_a_resource_holds_methods_of_several_entities_and_relations(yard):
    with yard.Client(http_client=FakeApi(yard).http_client()) as client:
        sheds = client.garden.sheds
        shed = sheds.get(sheds.list().first())
        rake = sheds.rakes.list(shed=shed.id).first()
        assert sheds.rakes_of(shed).first().id == rake.id
        assert sheds.lend(rake).id == client.rake.get(rake).id == rake.id
        assert client.run("Shed.query().rakes")[0][0]["id"] == rake.id
        assert client.close_.import_.delete(rake).status < 300
        assert not hasattr(client, "shed")
        assert client.with_options(timeout=1).garden.sheds is not sheds


def test_the_async_client_nests_too(yard):
    async def main():
        async with yard.AsyncClient(http_client=FakeApi(yard).http_client()) as client:
            rake = await client.garden.sheds.rakes.list(shed=1).first()
            return await client.garden.sheds.lend(rake)

    assert type(asyncio.run(main())) is yard.models.Rake


def test_a_client_can_be_mocked(yard):
    client = mock.create_autospec(yard.Client, instance=True)
    client.garden.sheds.rakes.list(shed=1)
    with pytest.raises(TypeError):
        client.garden.sheds.rakes.list(hut=1)


def test_the_commands_know_the_paths(project):
    listed = json.loads(project.run("methods", "catalogs/yard", "--json").out)
    names = [each["name"] for each in listed]
    assert names == [
        "close_.import_.delete",
        *(f"garden.sheds.{name}" for name in ("get", "lend", "list", "rakes.list")),
        "rake.get",
    ]
    manual = project.run("docs", "catalogs/yard").out
    assert all(f"client.{name}(" in manual for name in names)
    write(project.root / "moved/yard", DOMAIN.replace("sheds.rakes", "rakes"))
    changes = project.run("diff", "catalogs/yard", "moved/yard")
    assert changes.status == 1
    assert "client.garden.sheds.rakes.list" in changes.out
    assert "garden.rakes.list" in changes.out


def test_a_path_that_is_no_dotted_name_is_refused(project):
    write(project.root / "bad", DOMAIN.replace("close.import", "close..it"))
    run = project.run("check", "bad")
    assert run.status == 1 and "x-resource" in run.out + run.err

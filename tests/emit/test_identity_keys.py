"""What the compiler, the checkers and the teaching table make of unusual keys."""

import pytest
import yaml

from plasmkit.catalog import compiler, sources
from tests.support.checkers import assert_passes
from tests.support.generate import compile_catalog, write_package
from tests.teach.test_table import check_catalogs
from tests.wire.spell import build, relation
from tests.wire.test_identity_keys import CATALOG

PROGRAMS = {
    "names": "Hook[id,url]",
    "texts": "Text",
    "terms": "Repo(owner_login=$owner, name=$name).licenses()",
}
USAGE = """\
from typing import assert_type

from demo import AsyncClient, Client, models
from plasmkit import Rows


async def use(client: Client, other: AsyncClient, repo: models.Repo) -> None:
    assert_type(client.repo.raw_file(repo, filepath="a"), models.Content)
    assert_type((await other.repo.readme(owner="a", name="b")).text, str)
    assert_type(client.repo.licenses(repo), Rows[models.Text])
    assert_type(client.line.query().all()[0].value, list[str])
    assert_type(client.hook.get(1).id, models.HookId | None)
    assert_type(repo.owner_login, str | None)
    assert_type(repo.stars, int)
    assert_type(client.programs.names()[0].id, models.HookId | None)
"""
SCOPED = relation("Stat", "many", "query_scoped", capability="stat_of", param="hook")
TOPICS = relation(
    "Repo",
    "many",
    "query_scoped_bindings",
    capability="repo_topics",
    bindings={"name": "name"},
)
HEADER = {"scheme": "api_key_header", "header": "Key"}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    root = tmp_path_factory.mktemp("keys")
    build(root, **CATALOG)
    folder = root / "catalogs/demo"
    (folder / "programs").mkdir()
    for name, text in PROGRAMS.items():
        (folder / f"programs/{name}.plasm").write_text(text)
    return folder


def test_mypy_accepts_the_client(folder, tmp_path):
    write_package(tmp_path, compile_catalog(folder))
    (tmp_path / "usage.py").write_text(USAGE)
    assert_passes("mypy", "--strict", ".", cwd=tmp_path)


@pytest.mark.parametrize("symbols", [False, True])
def test_every_taught_row_compiles(folder, symbols):
    check_catalogs({"demo": compile_catalog(folder)}, symbols)


@pytest.mark.parametrize(
    ("place", "value", "code"),
    [
        ("values.text", {"type": "entity_ref", "target": "Text"}, "unfit-type"),
        ("entities.Stat.id_field", "id", "conflicting-keys"),
        ("entities.Stat.relations.more", SCOPED, "unfit-type"),
        ("entities.Stat.fields.id.x-optional", True, "ignored-key"),
        ("entities.Repo.fields.stars.x-argument", "n", "ignored-key"),
        ("entities.Repo.fields.name.x-argument", "owner", "duplicate-name"),
        ("entities.Repo.primary_read", "repo_readme", "wrong-capability"),
        ("entities.Repo.relations.forks", TOPICS, "wrong-capability"),
        (
            "capabilities.stat_clear.receiver",
            {"kind": "entity", "entity": "Stat"},
            "unfit-type",
        ),
        ("capabilities.stat_create.x-result", "Text", "conflicting-keys"),
        ("capabilities.repo_topics.x-result", "Txet", "unknown-entity"),
        ("auth", HEADER | {"x-basic": True, "x-prefix": "a "}, "conflicting-keys"),
        ("auth", HEADER | {"x-prefix": "a\n"}, "bad-value"),
    ],
)
def test_a_mistake_is_reported_once(folder, tmp_path, place, value, code):
    for key in reversed(place.split(".")):
        value = {key: value}
    (tmp_path / "overlay.yaml").write_text(yaml.safe_dump({"domain": value}))
    for name in ("domain.yaml", "mappings.yaml"):
        (tmp_path / name).write_bytes((folder / name).read_bytes())
    found = compiler.load(sources.find([tmp_path])[0]).diagnostics
    assert {each.code for each in found} == {code}
    assert len({each.message for each in found}) == 1

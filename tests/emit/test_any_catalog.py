"""Any legal catalog gives a working client, and its text never becomes code.

Set PLASMKIT_TEST_SEEDS to a range such as `0:2000` to try more catalogs.
"""

import ast
import inspect
import os
import pickle
import typing

import pytest

import plasmkit
from plasmkit.abi.v1 import Model
from plasmkit.emit import names
from plasmkit.values.text import text
from tests.emit.invention import Invention
from tests.emit.support import Api
from tests.support.checkers import assert_passes, assert_tidy
from tests.support.generate import import_package, method_finder, write_package

pytestmark = pytest.mark.filterwarnings("error")

SEEDS = range(*map(int, os.environ.get("PLASMKIT_TEST_SEEDS", "0:16").split(":")))
CALLED = {"Field", "NewType", "Package", "TypeAliasType", "TypedDict", "lazy"}


class Trial:
    """An invented catalog, and the client that was generated from it."""

    def __init__(self, seed, out):
        self.invention = Invention(seed)
        self.ir = self.invention.catalog.compile(out.parent) | {"id": f"seed{seed}"}
        self.folder = write_package(out, self.ir)
        self.package = import_package(self.folder)
        self.names = names.Names(self.ir)
        self.api = Api()
        self.client = self.api.client(self.package)
        self.find = method_finder(self.ir, self.client)

    def method(self, entity, table, name):
        return self.find(entity, name) if table == "relations" else self.find(name)

    def wire_row(self, entity):
        fields = self.invention.fields[entity]
        return {"id": 1} | {name: each.wire for name, each in fields.items()}

    def get(self, entity):
        described = self.ir["entities"][entity]
        get = self.ir["capabilities"][described["default_get"]]
        method = self.method(entity, "capabilities", get["name"])
        parts = names.Parameters(described, get["key"], []).parts.values()
        self.api.reply = self.wire_row(entity)
        return method(1) if len(parts) == 1 else method(**dict.fromkeys(parts, "k"))

    def query(self, samples):
        return {name: text(each.wire) for name, each in samples.items()}


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    return tmp_path_factory.mktemp("invented") / "code"


def check_rows(trial):
    for entity, samples in trial.invention.fields.items():
        row = trial.get(entity)
        attributes = names.fields(trial.ir["entities"][entity])
        assert plasmkit.problems(row) == []
        for name, sample in samples.items():
            value = getattr(row, attributes[name])
            if isinstance(sample.python, dict):
                assert isinstance(value, Model)
                value = value.model_dump(by_alias=True, exclude_unset=True)
            assert value == sample.python
        assert type(row).model_validate(row.model_dump()) == row
        assert pickle.loads(pickle.dumps(row)) == row


def check_capabilities(trial):
    for name, samples in trial.invention.calls.items():
        capability = trial.ir["capabilities"][name]
        entity = trial.ir["entities"][capability["entity"]]
        method = trial.method(entity["name"], "capabilities", name)
        row = trial.get(entity["name"])
        python = names.Parameters(entity, capability["key"], capability["arguments"])
        arguments = {python.arguments[n]: each.python for n, each in samples.items()}
        if capability["kind"] == "query":
            trial.api.reply = [trial.api.reply]
            assert method(**arguments).all() == [row]
            assert trial.api.query == trial.query(samples)
        else:
            method(*[row] * bool(capability["key"]), **arguments)
        path = trial.invention.catalog.mappings[name]["path"]
        assert trial.api.request.url.path.split("/")[1] == path[0]["value"]
        if capability["kind"] in ("create", "update"):
            assert trial.api.body == {n: each.wire for n, each in samples.items()}
        written = capability["description"].split()
        assert inspect.getdoc(method).split()[: len(written)] == written
        typing.get_type_hints(method)


def check_relations(trial):
    for parent, relation, query, scope in trial.invention.links:
        samples, row = trial.invention.calls[query], trial.get(parent)
        method = trial.method(parent, "relations", relation)
        keywords = list(inspect.signature(method).parameters)[2:]
        values = [each.python for name, each in samples.items() if name != scope]
        trial.api.reply = [trial.wire_row(trial.ir["capabilities"][query]["entity"])]
        assert method(row, **dict(zip(keywords, values, strict=True))).first().id == 1
        assert trial.api.query == trial.query(samples)


def check_types(trial):
    models = trial.package.models
    assert len(set(models.__all__)) == len(models.__all__)
    for name in models.__all__:
        if hasattr(model := getattr(models, name), "model_json_schema"):
            assert model.model_json_schema()
    assert trial.api.async_client(trial.package)


def check_source(trial):
    for path in trial.folder.rglob("*.py"):
        source = path.read_bytes().decode()
        assert source.replace("\n", "").isprintable(), path
        tree = ast.parse(source)
        imported = {
            node.asname or node.name: node.name
            for node in ast.walk(tree)
            if isinstance(node, ast.alias)
        }
        for node in ast.walk(tree):
            assert not isinstance(node, ast.JoinedStr), path
            if isinstance(node, ast.Call):
                called = ast.unparse(node.func)
                assert called.startswith("self._") or imported[called] in CALLED, path


@pytest.mark.parametrize("seed", SEEDS)
def test_an_invented_catalog(seed, out):
    trial = Trial(seed, out)
    check_source(trial)
    check_types(trial)
    check_rows(trial)
    check_capabilities(trial)
    check_relations(trial)


def test_invented_catalogs_satisfy_the_checkers(tmp_path):
    out = tmp_path / "code"
    for seed in SEEDS[: len(SEEDS) // 4]:
        Trial(seed, out)
    assert_tidy(out)
    assert_passes("mypy", "--strict", ".", cwd=out)

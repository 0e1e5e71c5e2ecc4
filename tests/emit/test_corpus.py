"""Other projects' catalogs give whole, well-typed and tidy packages."""

import ast
import inspect
import textwrap
import typing

import pytest

from plasmkit import Rows
from plasmkit.emit import names
from plasmkit.ir.bundle import Bundle
from tests.emit.support import Api
from tests.support.checkers import assert_passes, assert_tidy
from tests.support.generate import (
    compile_catalog,
    import_package,
    method_finder,
    write_package,
)

pytestmark = [pytest.mark.corpus, pytest.mark.filterwarnings("error")]


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    return tmp_path_factory.mktemp("corpus")


@pytest.fixture(scope="module")
def built(shared, out):
    """Each catalog's IR and folder, made without black, which would be slow."""
    files = sorted(shared.glob("corpus/catalogs/*/domain.yaml"))
    catalogs = [compile_catalog(file.parent) for file in files]
    assert len(catalogs) == 34
    return [
        (catalog, write_package(out, catalog, use_black=False)) for catalog in catalogs
    ]


def methods(catalog, client):
    """Each capability with its method."""
    find = method_finder(catalog, client)
    return [(each, find(name)) for name, each in catalog["capabilities"].items()]


def mentions_any(hint):
    if typing.get_origin(hint) is Rows:  # The type of a page's body is not declared.
        return mentions_any(typing.get_args(hint)[0])
    return hint is typing.Any or any(map(mentions_any, typing.get_args(hint)))


def is_free_form(value):
    value = names.element_type(value)
    return value["type"] == "json" or value["type"] == "object" and value["open"]


def test_every_type_loads(built):
    for _, folder in built:
        models = import_package(folder).models
        for name in models.__all__:
            if hasattr(model := getattr(models, name), "model_json_schema"):
                assert model.model_json_schema()["title"] == name


def test_every_capability_has_a_method_whose_program_reaches_it(built):
    for catalog, folder in built:
        bundle = Bundle(lambda path, folder=folder: (folder / path).read_bytes())
        package = import_package(folder)
        for client in Api().client(package), Api().async_client(package):
            for capability, method in methods(catalog, client):
                calls = bundle.calls(capability["entity"])
                body = ast.parse(textwrap.dedent(inspect.getsource(method)))
                texts = [n.value for n in ast.walk(body) if isinstance(n, ast.Constant)]
                (call,) = (calls[text] for text in texts if text in calls)
                assert call["capability"] == capability["name"]
                assert set(call["holes"]) <= set(inspect.signature(method).parameters)


def test_only_json_is_any(built):
    for catalog, folder in built:
        for capability, method in methods(
            catalog, Api().client(import_package(folder))
        ):
            loose = [
                h for h in typing.get_type_hints(method).values() if mentions_any(h)
            ]
            free = [a for a in capability["arguments"] if is_free_form(a["type"])]
            assert len(loose) == len(free), (catalog["id"], capability["name"])


def test_black_and_ruff_have_nothing_to_change(built, out):
    assert_tidy(out)


def test_mypy_finds_nothing(built, out):
    assert_passes("mypy", "--strict", ".", cwd=out)

"""The code that is generated for saved programs."""

import ast
import inspect
import shutil
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from plasmkit import CatalogError
from plasmkit.emit.layout import block
from tests.programs.nursery import PROGRAMS, write_nursery
from tests.support.checkers import assert_tidy
from tests.support.generate import generate_from, import_package


@pytest.fixture
def folder(nursery, tmp_path):
    """A folder that holds a copy of the package."""
    shutil.copytree(nursery.__path__[0], tmp_path / "nursery")
    return tmp_path


def test_the_opening_comment_is_the_docstring(nursery):
    for client in nursery.Client(), nursery.AsyncClient():
        assert inspect.getdoc(client.programs.tallest) == "The tallest."
        assert inspect.getdoc(client.programs.list) == (
            'Größe: a \\ and """ in a comment.\n\n  # noqa, # fmt: off'
        )


def test_the_text_can_be_read(folder):
    source = (folder / "nursery/resources/_programs.py").read_text("utf-8")
    assert PROGRAMS["census"] in source


@given(st.text("\\\"' \n\r\t\0é\u2028a"))
def test_any_text_comes_back_from_its_literal(text):
    assert ast.literal_eval(block(text)) == text


def test_editing_the_generated_text_is_refused(folder):
    path = folder / "nursery/resources/_programs.py"
    path.write_bytes(path.read_bytes().replace(b"Plant.limit(1)", b"Plant.limit(2)"))
    with pytest.raises(CatalogError, match="build the package again"):
        import_package(folder / "nursery").Client().programs.first_name()


def test_black_and_ruff_find_nothing(folder):
    assert_tidy(folder)


MODULES_AFTER = """
import httpx2, nursery, sys
reply = httpx2.MockTransport(lambda _: httpx2.Response(200, json={"id": 1}))
eval(sys.argv[1], {"client": nursery.Client(http_client=httpx2.Client(transport=reply))})
print(*sys.modules)
"""


def test_programs_load_on_first_use_and_never_load_the_language(folder):
    def modules_after(call):
        command = [sys.executable, "-c", MODULES_AFTER, call]
        return subprocess.check_output(command, cwd=folder, text=True).split()

    loaded = modules_after("client.programs.one(plant=1)")
    assert "plasmkit.abi.programs" in loaded
    assert not {"plasmkit.lang", "nursery.models._census_result"} & set(loaded)
    (folder / "nursery/_ir/_programs.json").unlink()
    loaded = modules_after("client.plant.get(1)")
    assert [name for name in loaded if "program" in name or "saved" in name] == []


def test_names_that_collide_are_kept_apart(tmp_path):
    texts = {"a-b": ";; dash\nPlant[id]", "a_b": ";; plain\nPlant[name]"}
    texts["bed"] = "x = Plant[id]\nx, x[id], x.aggregate(aB=count, a_b=count)"
    package = generate_from(tmp_path, write_nursery(tmp_path, texts))
    programs, models = package.Client().programs, package.models
    assert (programs.a_b.__doc__, programs.a_b_2.__doc__) == ("plain", "dash")
    assert [*models.ABRow.model_fields, *models.AB2Row.model_fields] == ["name", "id"]
    assert [*models.BedResult.model_fields][:2] == ["x", "x_2"]
    assert [*models.BedResult3Row.model_fields] == ["a_b_2", "a_b"]

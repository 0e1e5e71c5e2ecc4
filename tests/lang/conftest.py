from pathlib import Path

import pytest

from plasmkit._errors import ProgramError
from plasmkit.catalog import compiler, sources
from plasmkit.lang.compiler import compile_program
from plasmkit.lang.scope import Scope


@pytest.fixture(scope="session")
def load():
    return lambda path: compiler.load(sources.find([path])[0]).catalog


@pytest.fixture(scope="session")
def garden(load):
    return load(Path(__file__).parent / "garden")


@pytest.fixture(scope="session")
def scope(garden):
    return Scope.of_client(garden)


@pytest.fixture(scope="session")
def call(scope):
    """A program's one call as (capability, key, arguments), a hole as its `$name`."""

    def plain(values):
        return {
            name: value["value"] if value["kind"] == "constant" else f"${value['name']}"
            for name, value in values.items()
        }

    def call(text, scope=scope):
        [node] = compile_program(text, scope)["nodes"]
        return node["capability"], plain(node["key"]), plain(node["arguments"])

    return call


@pytest.fixture(scope="session")
def refusal(scope):
    def refusal(text, scope=scope):
        with pytest.raises(ProgramError) as caught:
            compile_program(text, scope)
        return caught.value

    return refusal

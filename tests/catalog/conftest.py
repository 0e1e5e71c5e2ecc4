import itertools
from pathlib import Path

import pytest

from plasmkit.catalog.compiler import load
from plasmkit.catalog.sources import find


@pytest.fixture(scope="session")
def apiary_files():
    """The text of a catalog that uses the whole format, by file name."""
    folder = Path(__file__).with_name("apiary")
    return {path.name: path.read_text("utf-8") for path in sorted(folder.iterdir())}


@pytest.fixture(scope="session")
def compile_files(tmp_path_factory):
    """Compile files, given as text or bytes by name, in a directory of their own."""
    root, numbers = tmp_path_factory.mktemp("catalogs"), itertools.count()

    def compile(files, name="apiary"):
        folder = root / str(next(numbers)) / name
        folder.mkdir(parents=True)
        for file, data in files.items():
            if data is not None:
                data = data.encode() if isinstance(data, str) else data
                (folder / file).write_bytes(data)
        (source,) = find([folder])
        return load(source)

    return compile


@pytest.fixture(scope="session")
def overlaid(apiary_files, compile_files):
    """Compile the apiary with an overlay."""
    return lambda overlay: compile_files({**apiary_files, "overlay.yaml": overlay})


@pytest.fixture(scope="session")
def apiary(apiary_files, compile_files):
    """The apiary's IR."""
    catalog, diagnostics = compile_files(apiary_files)
    assert diagnostics == []
    return catalog

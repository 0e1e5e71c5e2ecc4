"""Each acceptance case of the language that gives rows, as a saved program."""

import json
import runpy
import shutil

import pytest

import plasmkit
from plasmkit.emit.names import program_keywords
from tests.support.checkers import assert_passes, assert_tidy
from tests.support.generate import generate_from

pytestmark = pytest.mark.corpus


def agrees(result, expected):
    """Whether the result has the rows that pydantic makes of the expected JSON."""
    rows = result if isinstance(result, list) else [] if result is None else [result]
    return len(rows) == len(expected) and all(
        row == (data if isinstance(row, dict) else type(row).model_validate(data))
        for row, data in zip(rows, expected, strict=True)
    )


def test_each_case_types_and_gives_its_rows(shared, tmp_path):
    source = shared / "conformance/language"
    cases = json.loads((source / "cases.json").read_bytes())
    cases = {f"case_{n}": case for n, case in enumerate(cases) if "rows" in case}
    folder = shutil.copytree(source / "library", tmp_path / "library")
    (folder / "programs").mkdir(exist_ok=True)
    for name, case in cases.items():
        text = "\n".join(case["program"])
        (folder / "programs" / f"{name}.plasm").write_bytes(text.encode())
    package = generate_from(tmp_path, folder)
    assert_tidy(package.__path__[0])
    assert_passes("mypy", "--strict", package.__path__[0], cwd=tmp_path)

    wrong = {}
    with (
        runpy.run_path(str(source / "server.py"))["Server"]() as server,
        package.Client(base_url=server.url, strict=True) as client,
    ):
        for name, case in cases.items():
            server.reset()
            holes = case.get("holes", {})
            given = {k: holes[hole] for hole, k in program_keywords(holes).items()}
            try:
                result = getattr(client.programs, name)(**given)
            except plasmkit.PlasmError as error:
                wrong[case["id"]] = error
                continue
            roots = dict(result).values() if len(case["rows"]) > 1 else [result]
            for root, expected in zip(roots, case["rows"], strict=True):
                if not agrees(root, expected):
                    wrong[case["id"]] = root, expected
    assert cases
    assert wrong == {}

"""A rebuild that skips parts gives the files of a cold build."""

import copy

import pytest

from plasmkit.emit.package import describe_package, emit_package
from plasmkit.emit.parts import Parts
from tests.emit.shop import shop
from tests.emit.zoo import zoo


def parts_after(files, saved, basis="same"):
    def reuse(path, recipe):
        return (
            files[path].text if path in files and files[path].recipe == recipe else None
        )

    return Parts(basis, (), saved, reuse)


def build(catalog, files=(), saved=b"", basis="same"):
    parts = parts_after(files, saved, basis)
    return emit_package(catalog, parts=parts), parts.saved()


def texts(files):
    return {path: file.text for path, file in files.items()}


@pytest.fixture(params=[shop, zoo])
def catalog(request, tmp_path, monkeypatch):
    monkeypatch.setattr("plasmkit.emit.package.MAX_MODELS_WITHOUT_STUB", 0)
    compiled = request.param().compile(tmp_path)
    for each in compiled["capabilities"].values():
        each["resource"] = [each["entity"].lower()]
    return compiled


def test_any_series_of_renames_gives_the_files_of_a_cold_build(catalog):
    last = build(catalog)
    for number, each in enumerate(catalog["capabilities"].values()):
        each["code_name"] = f"renamed{number % 3}"
        each["resource"] = [["moved"], each["resource"], ["moved", "down"]][number % 3]
        catalog["hash"] = str(number)
        last = build(catalog, *last)
        assert texts(last[0]) == texts(emit_package(catalog))


def test_a_rename_describes_only_its_resource(catalog, monkeypatch):
    last = build(catalog)
    monkeypatch.delattr("plasmkit.lang.methods.method_program")
    read = next(c for c in catalog["capabilities"].values() if c["kind"] == "get")
    read["code_name"] = "renamed"
    described = describe_package(catalog, None, parts_after(*last)).specs
    own = f"resources/{read['resource'][0]}.py"
    assert described.keys() - {"resources/_programs.py"} == {own, "_client.py"}


def test_any_other_change_and_any_lost_file_is_noticed(catalog):
    files, saved = build(catalog)
    for path in files:
        rest = {other: files[other] for other in files if other != path}
        if path.endswith(("i", "json")) or path.startswith("resources/"):
            assert build(catalog, rest, saved)[0] == files
    changed = copy.deepcopy(catalog)
    for each in *changed["capabilities"].values(), *changed["entities"].values():
        each["description"] = "Changed."
    again = texts(build(changed, files, saved, "other")[0])
    assert again == texts(emit_package(changed)) != texts(files)

"""A generated package in the places where people put one."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from unittest.mock import create_autospec

import pytest


def test_it_loads_from_a_zip_file_and_nothing_that_it_does_not_need(apiary, tmp_path):
    folder = Path(apiary.__file__).parent
    archive = shutil.make_archive(tmp_path / "app", "zip", folder.parent)
    script = "import sys, apiary; apiary.Client().hive.query(); print(*sys.modules)"
    loaded = subprocess.check_output(
        [sys.executable, "-c", script],
        env=os.environ | {"PYTHONPATH": archive},
        text=True,
    ).split()
    assert "apiary.resources.hive" in loaded
    unwanted = {
        "apiary.resources.keeper",
        "plasmkit.lang",
        "plasmkit.runtime.client_options",
        "plasmkit.runtime.decode.core_schemas",
        "plasmkit.runtime.http.redirects",
        "plasmkit.runtime.pagination.hints",
        "minijinja",
        "jinja2",
        "yaml",
    }
    assert unwanted.isdisjoint(loaded)


def test_a_client_can_be_autospecced(apiary):
    client = create_autospec(apiary.Client, instance=True)
    client.hive.get(7)
    client.hive.get.assert_called_once_with(7)
    with pytest.raises(TypeError):
        client.hive.query(colour="red")

import shutil
from pathlib import Path

import pytest


@pytest.fixture
def frozen(tmp_path):
    """A copy of the frozen files, which a test may use up."""
    return shutil.copytree(Path(__file__).with_name("frozen"), tmp_path / "frozen")

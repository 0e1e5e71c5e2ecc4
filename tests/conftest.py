import os
from pathlib import Path

import pytest
from hypothesis import settings

ROOT = Path(__file__).resolve().parent.parent

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder of other projects' catalogs and conformance cases."""
    folder = Path(os.environ.get("PLASMKIT_TEST_DATA", ROOT.parent / "shared"))
    assert (folder / "corpus").is_dir(), f"no corpus in {folder}"
    return folder

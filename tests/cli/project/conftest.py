import os
import shutil
from unittest import mock

import pytest

from tests.support.project import Project


@pytest.fixture(autouse=True)
def _own_environment():
    """A command that runs in this process loads the project's .env into it."""
    with mock.patch.dict(os.environ):
        yield


@pytest.fixture(scope="session")
def scaffold(tmp_path_factory):
    """What `init` makes. Tests must not change it."""
    root = tmp_path_factory.mktemp("scaffold")
    run = Project(root).run("init", "my agent")
    assert run.status == 0, run
    return Project(root / "my agent")


@pytest.fixture
def started(scaffold, tmp_path):
    """A copy of the scaffold."""
    return Project(shutil.copytree(scaffold.root, tmp_path / "copy"))

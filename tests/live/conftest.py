import pytest

from tests.support.gitea import start_gitea

pytest.register_assert_rewrite("tests.live.scenarios")


@pytest.fixture(scope="session")
def gitea_server():
    """A real Gitea. Each xdist worker has its own."""
    with start_gitea() as server:
        yield server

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


@pytest.fixture
def project(tmp_path):
    """An empty project folder, in which to write catalogs and run `plasmkit`."""
    from tests.support.project import Project

    return Project(tmp_path)


def pytest_addoption(parser):
    parser.addoption(
        "--fail-on-skip", action="store_true", help="fail the run if a test is skipped"
    )


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if session.config.getoption("fail_on_skip") and reporter:
        for report in reporter.stats.get("skipped", []):
            reporter.write_line(f"\nA skip is a failure here: {report.nodeid}")
            session.exitstatus = session.exitstatus or pytest.ExitCode.TESTS_FAILED


@pytest.fixture(autouse=True, scope="session")
def _private_state(tmp_path_factory):
    """No test touches the state, database or keys of whoever runs it."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
        for name in list(os.environ):
            if name.startswith(("PLASM_", "OPENAI_", "ANTHROPIC_", "AI_", "VERCEL_")):
                patch.delenv(name)
        yield


@pytest.fixture(scope="session")
def anyio_backend():
    """What a test marked `anyio` runs on."""
    return "asyncio"

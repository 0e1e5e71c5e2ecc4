import gc
import os
import ssl
import sys
import warnings
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import settings

ROOT = Path(__file__).resolve().parent.parent

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
pytest.register_assert_rewrite("tests.tools.mcp.clients")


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


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """What collection imports lives to the end, so the garbage collector can skip it."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.set_threshold(20_000)
        gc.enable()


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


@pytest.fixture(autouse=True, scope="session")
def _one_trusted_certificate(request, tmp_path_factory):
    """Each HTTP client reads the system's whole list, which only a download needs."""
    markers = {m.name for item in request.session.items for m in item.iter_markers()}
    first = ssl.create_default_context().get_ca_certs(binary_form=True)[:1]
    with pytest.MonkeyPatch.context() as patch:
        if first and markers.isdisjoint({"acceptance", "corpus", "live", "model"}):
            file = tmp_path_factory.mktemp("trust") / "one.pem"
            file.write_text(ssl.DER_cert_to_PEM_cert(*first))
            patch.setenv("SSL_CERT_FILE", str(file))
        yield


@pytest.fixture(autouse=True, scope="module")
def _restored_environment():
    """A variable that one file's tests leave behind would change another's."""
    with mock.patch.dict(os.environ):
        yield


@pytest.fixture(autouse=True, scope="module")
def _default_recursion_limit():
    """Importing py_ecc, or running mypy, raises it for the whole process."""
    sys.setrecursionlimit(1000)


@pytest.fixture
def high_recursion_limit():
    """As py_ecc sets it: more than the C stack holds."""
    sys.setrecursionlimit(100_000)
    yield
    sys.setrecursionlimit(1000)


@pytest.fixture(autouse=True, scope="module")
def _no_warm_up(request):
    """Most tests read one small reply, which would otherwise never meet a schema.

    The conformance cases, like any process that a test starts, keep the default.
    """
    with pytest.MonkeyPatch.context() as patch:
        if request.path.parent.name != "conformance":
            patch.setattr("plasmkit.runtime.decode.decoder.WARM_UP_BYTES", 0)
        yield


@pytest.fixture(autouse=True, scope="module")
def _no_earlier_garbage():
    """Collects what the last test file left, and hides the rest from later collections.

    Where warnings are errors, a file that it left open would otherwise be one.
    """
    with warnings.catch_warnings(action="ignore", category=ResourceWarning):
        gc.collect()
    gc.freeze()


@pytest.fixture(scope="session")
def anyio_backend():
    """What a test marked `anyio` runs on."""
    return "asyncio"

"""Each module's `CATALOG` is built once, and each test runs on both kinds of client."""

import pytest

from plasmkit.runtime.decode import decoder
from tests.support.scripted import Script
from tests.wire.spell import build


@pytest.fixture(autouse=True)
def no_warm_up(monkeypatch):
    """Most tests read one small reply, which would otherwise never meet a schema."""
    monkeypatch.setattr(decoder, "WARM_UP_BYTES", 0)


@pytest.fixture(scope="module")
def package(request, tmp_path_factory):
    return build(tmp_path_factory.mktemp("wire"), **request.module.CATALOG)


@pytest.fixture(params=["sync", "async"])
def api(request, package):
    script = Script(package, request.param)
    yield script
    script.close()


@pytest.fixture
def client(api):
    return api.client()

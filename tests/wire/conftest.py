"""Each module's `CATALOG` is built once, and each test runs on both kinds of client."""

import pytest

from tests.support.scripted import Script
from tests.wire.spell import build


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

from pathlib import Path

import pytest

from tests.support.generate import generate_from
from tests.support.scripted import Script


@pytest.fixture(scope="session")
def apiary(tmp_path_factory):
    folder = Path(__file__).with_name("apiary")
    return generate_from(tmp_path_factory.mktemp("apiary"), folder)


@pytest.fixture(params=["sync", "async"])
def api(request, apiary):
    script = Script(apiary, request.param)
    yield script
    script.close()


@pytest.fixture
def client(api):
    return api.client()

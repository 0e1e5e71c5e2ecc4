import pytest

from plasmkit.testing import FakeApi
from tests.testing.zoo import generate_zoo


@pytest.fixture(scope="session")
def zoo(tmp_path_factory):
    return generate_zoo(tmp_path_factory.mktemp("zoo"))


@pytest.fixture
def fake(zoo):
    return FakeApi(zoo)


@pytest.fixture
def client(zoo, fake):
    return zoo.Client(http_client=fake.http_client(), strict=True, max_retries=0)

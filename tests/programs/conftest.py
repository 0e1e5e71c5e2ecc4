from datetime import datetime

import pytest

from plasmkit.runtime.program import context
from plasmkit.testing import FakeApi
from tests.programs.nursery import Programs, write_nursery
from tests.support.generate import generate_from


@pytest.fixture(scope="session")
def nursery(tmp_path_factory):
    root = tmp_path_factory.mktemp("nursery")
    return generate_from(root, write_nursery(root))


@pytest.fixture(params=["sync", "async"])
def mode(request):
    return request.param


@pytest.fixture
def fake(nursery):
    return FakeApi(nursery)


@pytest.fixture
def programs(nursery, fake, mode):
    return Programs(nursery, mode, http_client=fake.http_client(), max_retries=0)


@pytest.fixture
def set_clock(monkeypatch):
    """Makes programs see another time as the present."""

    def set(instant):
        class Clock(datetime):
            @classmethod
            def now(cls, tz=None):
                return instant

        monkeypatch.setattr(context, "datetime", Clock)

    return set

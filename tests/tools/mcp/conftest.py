import httpx2
import pytest

from examples.bookshop.server import Shop
from plasmkit.tools import Toolbox
from tests.support.tools import BOOKSHOP


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="session")
def state(tmp_path_factory):
    """One for all the tests, each of which opens sessions of its own."""
    return tmp_path_factory.mktemp("state")


@pytest.fixture
def sent():
    """The requests that reach the bookshop."""
    return []


@pytest.fixture
def toolbox(state, sent):
    shop, made = Shop(), []

    def answer(request):
        sent.append(request)
        status, body = shop.answer(request.method, str(request.url), request.read())
        return httpx2.Response(status, json=body)

    def make(answer=answer, **options):
        http = httpx2.Client(transport=httpx2.MockTransport(answer))
        reach = {"bookshop": {"http_client": http}}
        made.append(Toolbox(BOOKSHOP, state=state, options=reach, **options))
        return made[-1]

    yield make
    for each in made:
        each.close()

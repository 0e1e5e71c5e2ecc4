import json
import shutil

import pytest

from examples.bookshop.server import Shop
from tests.support.chat_server import chat_server
from tests.support.hosting import shopper, until, write_project
from tests.support.loopback import loopback
from tests.support.project import Project, stamps
from tests.support.stores import OIDC_TOKEN, vercel
from tests.support.tools import BOOKSHOP
from tests.support.vercel_function import HOST, install, instance

pytestmark = pytest.mark.live

TOKEN, CRON_SECRET = "a-token-of-a-good-length", "a-secret-for-the-crons"
SCHEDULE = """
from plasmkit.agent import define_schedule
from ..generated.bookshop import Client

schedule = define_schedule(
    name="stock check", cron="0 8 * * mon", handler=lambda ctx: ctx.client(Client).book.get(2)
)
"""
CHANNEL = """
from plasmkit.agent import Route, define_channel

def echo(request, ctx):
    return [str(request.url), list(request.headers)]

channel = define_channel(name="echo", routes=[Route("GET", "/echo", echo, public=True)])
"""


def build(root):
    files = {"schedules/stock.py": SCHEDULE, "channels/echo.py": CHANNEL}
    write_project(root, files, 'model="anthropic/scripted", confirm_writes=True')
    shutil.copytree(BOOKSHOP, root / "agent/catalogs/bookshop")
    Project(root).build("--vercel")
    return root / "dist/vercel"


@pytest.fixture(scope="module")
def start(tmp_path_factory):
    """Starts an instance from a copy of the output. The project itself is gone."""
    root = tmp_path_factory.mktemp("deployed")
    folder = shutil.copytree(build(root / "project"), root / "task")
    shutil.rmtree(root / "project")
    python, before = install(folder, root / "libraries"), stamps(folder)

    def start(**variables):
        return instance(folder, python, variables)

    start.folder = folder
    yield start
    assert stamps(folder) == before


@pytest.fixture
def blob(monkeypatch):
    with vercel(monkeypatch) as service:
        yield service


def test_two_instances_serve_a_turn_an_approval_and_a_cron(start, blob):
    shop = Shop()
    with (
        chat_server(shopper) as model,
        loopback(lambda r: shop.answer(r.method, r.path, r.body)) as api,
    ):
        variables = {
            "AI_GATEWAY_BASE_URL": model.url,
            "PLASM_BOOKSHOP_BASE_URL": api.url,
            "PLASM_TOKENS": json.dumps({TOKEN: "acme"}),
            "BLOB_STORE_ID": "store_store1",
            "CRON_SECRET": CRON_SECRET,
        }
        # The only credential for Blob and the gateway comes with each request.
        oidc = {"x-vercel-internal-oidc-token": OIDC_TOKEN}
        known = oidc | {"Authorization": f"Bearer {TOKEN}"}
        with start(**variables) as first:
            first.headers.update(oidc)
            assert first.say("buy").status_code == 401, first.logs()
            for path in "/operator", "/plasm/v1/info", "/internal/cron/stock%20check":
                assert first.get(path).status_code == 401
            url, headers = first.get("/echo").json()
            assert url == f"https://{HOST}/echo" and "oidc" not in str(headers)

            first.headers.update(known)
            for origin, status in (HOST, 200), ("other.example", 403):
                sent = {"Origin": f"https://{origin}"}
                assert first.get("/plasm/v1/info", headers=sent).status_code == status
            order = first.say("buy").json()
            [approval] = order["approvals"]
            assert not shop.orders

        with start(**variables) as second:
            second.headers.update(known)
            decision = {"approvalId": approval["id"], "approved": True}
            assert "placed" in second.say("", order, "/approval", **decision).text
            assert second.say("", order, "/approval", **decision).status_code == 404
            assert second.events(order)[-1]["type"] == "turn:finish"
            assert second.get("/operator", follow_redirects=True).status_code == 200

            [cron] = json.loads((start.folder / "vercel.json").read_text())["crons"]
            assert second.get(cron["path"]).status_code == 401
            secret = {"Authorization": f"Bearer {CRON_SECRET}"}
            assert second.get(cron["path"], headers=secret).json()["ok"]
            assert OIDC_TOKEN not in second.logs()
    assert len(shop.orders) == 1 and api.seen[-1].path == "/books/2"
    assert model.seen[-1][1]["Authorization"] == f"Bearer {OIDC_TOKEN}"
    assert any(key.startswith("plasm/archives/runs/") for key in blob.objects)


def test_it_starts_once_the_store_answers(start, blob):
    with start(PLASM_TOKENS=f"{TOKEN}: acme", BLOB_STORE_ID="store_store1") as function:
        function.headers["x-vercel-internal-oidc-token"] = OIDC_TOKEN
        blob.refusing = True
        assert function.get("/plasm/v1/health").status_code == 503
        blob.refusing = False
        until(lambda: function.get("/plasm/v1/health").status_code == 200)
        until(lambda: "until CRON_SECRET is set" in function.logs())

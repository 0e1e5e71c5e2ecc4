"""Connect, the archives and the state's store each use the current OIDC token."""

import uuid
from contextlib import closing

import pytest

from plasmkit import PlasmError, vercel_oidc
from plasmkit.agent.project.archives import open_archives
from plasmkit.agent.project.clients import Connector
from plasmkit.agent.project.roots import Roots
from plasmkit.tools.store.blob_store import BlobStore
from tests.support import stores
from tests.support.stores import oidc_token


@pytest.fixture
def vercel(monkeypatch, tmp_path):
    # In a linked project, Vercel's package would ask its service for a new token.
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(vercel_oidc, "_env_files", [tmp_path / ".env.local"])
    with stores.vercel(monkeypatch) as service:
        yield service


@pytest.fixture(params=["connect", "archives", "state"])
def use(request, vercel, monkeypatch, tmp_path):
    """Makes requests through one long-lived user of the token."""
    monkeypatch.setenv("PLASM_ARCHIVE_BACKEND", "vercel")
    archives = open_archives(Roots(tmp_path, tmp_path / "agent"))

    def connect(id):
        # Vercel's package caches a token by connector.
        assert Connector("hives", id, None).token() == f"minted-for-{id}"

    def archive(id):
        archives.put("runs", id, "r", {"n": 1})
        assert [each["n"] for each in archives.list("runs", id)] == [1]

    def state(id):
        assert store.put(id, 1) and store.read(id) == 1 and store.keys(id) == [id]

    chosen = {"connect": connect, "archives": archive, "state": state}[request.param]
    with closing(BlobStore("")) as store:
        yield lambda: chosen(uuid.uuid4().hex)


def test_a_token_serves_until_it_expires_and_is_then_replaced(
    use, vercel, monkeypatch, tmp_path
):
    def pull(token):
        (tmp_path / ".env.local").write_text(f'VERCEL_OIDC_TOKEN="{token}"')

    vercel.token = oidc_token(300)
    monkeypatch.setenv("VERCEL_OIDC_TOKEN", vercel.token)
    use()

    monkeypatch.setenv("VERCEL_OIDC_TOKEN", oidc_token(-5))
    pull(other := oidc_token(3600, "another project"))
    vercel.token = other
    with pytest.raises(PlasmError):
        use()
    pull(pulled := oidc_token(3600))
    vercel.token = pulled
    use()

    monkeypatch.setenv("VERCEL", "1")
    vercel.token = oidc_token(7200)
    vercel_oidc.accept_oidc_header(vercel.token)
    use()
    # A request that was on its way for longer brings the token before.
    vercel_oidc.accept_oidc_header(oidc_token(2))
    (tmp_path / ".env.local").unlink()
    use()

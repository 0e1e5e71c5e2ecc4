"""What the server refuses, and how that reaches the caller."""

import pytest

from plasmkit import ApiError, CredentialsError, NotFound, Unauthorized
from tests.support.gitea import ADMIN

from . import refused


def scenario_tokens(world):
    wrong = world.fresh("secret")
    with pytest.raises(Unauthorized) as caught:
        world.connect(token=wrong).user.me()
    assert caught.value.status == 401
    assert wrong not in f"{caught.value} {caught.value!r}"

    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("PLASM_GITEA_BEARER", raising=False)
        patch.delenv("GITEA_TOKEN", raising=False)
        with pytest.raises(CredentialsError, match="GITEA_TOKEN"):
            world.connect(token=None).user.me()
        patch.setenv("GITEA_TOKEN", world.server.token)
        assert world.connect(token=None).user.me().login == ADMIN


def scenario_refusals(world):
    gitea = world.admin
    repo, here = world.repository()
    with pytest.raises(NotFound) as missing:
        gitea.issue.get(**here, number=1)
    assert missing.value.status == 404
    with pytest.raises(NotFound):
        gitea.issue.query(owner=ADMIN, repo="nowhere").all()

    with gitea.expect_requests(1), pytest.raises(ApiError) as invalid:
        gitea.issue.create(**here, title="")
    assert invalid.value.status == 422
    assert "Title" in invalid.value.body["message"]

    with gitea.expect_requests(1), refused(409):
        gitea.repository.create(name=repo.name)
    with refused(403):
        world.guest.repository.delete(repo)
    assert gitea.repository.get(repo).open_issue_count == 0

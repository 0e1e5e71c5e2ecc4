"""The client of Gitea's own document, with no edit, on the server that gave it."""

import pytest

import plasmkit
from plasmkit.testing import FakeApi
from tests.openapi.fidelity import Fidelity
from tests.openapi.real import Real, assert_is_whole
from tests.support.checkers import assert_passes
from tests.support.gitea import ADMIN
from tests.support.project import Project

pytestmark = [pytest.mark.live, pytest.mark.filterwarnings("ignore")]


@pytest.fixture(scope="module")
def real(gitea_server, tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("import"))
    return Real(project, f"{gitea_server.url}/swagger.v1.json", "gitea")


def test_it_is_whole_valid_and_well_typed(real):
    assert_is_whole(real)
    assert real.invalid_requests() == {}
    assert_passes("mypy", "--strict", "generated", cwd=real.folder.parents[1])


def test_replies_are_faithful_and_the_fake_answers(shared, real):
    fidelity = Fidelity(shared, real)
    fidelity.assert_faithful()
    assert fidelity.fake_faults() == {}


def test_it_creates_pages_and_follows(real, gitea_server):
    replies = []
    options = {"token": gitea_server.token, "on_response": replies.append}
    with real.package.Client(**options) as gitea:
        call = real.methods(gitea)
        repo = call("POST /user/repos")(name="imported", auto_init=True)
        at = {"owner": repo.owner_login, "repo": repo.name}
        assert at == {"owner": ADMIN, "repo": "imported"}
        made = [
            call("POST /repos/{}/{}/issues")(**at, title=f"Bug {n}") for n in range(120)
        ]
        replies.clear()
        issues = call("GET /repos/{}/{}/issues", relation=True)(repo).all()
        assert sorted(issue.number for issue in issues) == list(range(1, 121))
        assert len(replies) > 3 and not any(map(plasmkit.problems, issues))

        call("POST /repos/{}/{}/issues/{}/comments")(
            **at, issue_index=made[0].number, body="Seen."
        )
        comments = call("GET /repos/{}/{}/issues/{}/comments", relation=True)(made[0])
        assert [each.body for each in comments] == ["Seen."]
        closed = call("PATCH /repos/{}/{}/issues/{}")(made[0], state="closed")
        assert closed.state == "closed"
        raw = call("GET /repos/{}/{}/raw/{}")(repo, filepath="README.md")
        assert b"imported" in raw.read()
        release = call("POST /repos/{}/{}/releases")(**at, tag_name="v1")
        file = plasmkit.Attachment(b"notes", "text/plain", "notes.txt")
        attach = call("POST /repos/{}/{}/releases/{}/assets")
        attach(**at, release_id=release.id, attachment=file)
        assets = call("GET /repos/{}/{}/releases/{}/assets", relation=True)(release)
        assert [each.size for each in assets] == [5]
        fake = FakeApi(real.package)
        faked = real.package.Client(http_client=fake.http_client(), strict=True)
        fake.set_rows("issue_query", map(plasmkit.raw, issues[:2]))
        listed = real.methods(faked)("GET /repos/{}/{}/issues")(**at)
        assert [e.title for e in listed] == ["Bug 119", "Bug 118"]
        # A 205 with a body. Other tests may have left threads on the shared server.
        threads = call("PUT /notifications")()
        assert type(threads) is list
        assert {type(each) for each in threads} <= {
            real.package.models.NotificationThread
        }
        call("DELETE /repos/{}/{}")(repo)
        with pytest.raises(plasmkit.NotFound):
            call("GET /repos/{}/{}")(**at)

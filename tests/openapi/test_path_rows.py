"""A row fills the variables of a path that it holds, and never leads to another row."""

import asyncio
import pickle
from pathlib import Path

import httpx2
import pytest
import yaml

import plasmkit
from tests.openapi.documents import INT, TEXT, Imported, array, document, obj, op, ref
from tests.support.checkers import assert_passes

REPO = {"id": 1, "name": "figs", "owner": {"login": "ann"}, "stars": 2}
USER, ISSUE, HOOK = {"id": 9, "login": "bo"}, {"id": 70, "number": 7}, {"id": 3}
R = "/repos/{owner}/{repo}"


def rows(path, variable, name):
    return {
        f"GET {path}": op(array(ref(name))),
        f"POST {path}": op(ref(name), body=obj(note=TEXT)),
        f"GET {path}/{{{variable}}}": op(ref(name)),
        f"DELETE {path}/{{{variable}}}": op(),
    }


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    repo = {"id": INT, "name": TEXT, "owner": obj(login=TEXT), "stars": INT}
    schemas = {
        "Repo": obj(**repo, size=INT),
        "TeamRepo": obj(**repo),
        "User": obj(id=INT, login=TEXT),
        "Issue": obj(id=INT, number=INT),
        "Comment": obj(id=INT, text=TEXT),
        "Hook": obj(id=INT, url=TEXT),
        "Plan": obj(id=TEXT, username=TEXT),
    }
    operations = {
        f"GET {R}": op(ref("Repo")),
        "GET /teams/{team}/repos": op(array(ref("TeamRepo"))),
        "GET /teams/{team}/repos/{owner}/{repo}": op(ref("TeamRepo")),
        "GET /issues": op(array(ref("Issue"))),
        f"GET {R}/issues/{{number}}/comments": op(array(ref("Comment"))),
        f"GET {R}/issues/{{number}}/blockers": op(array(ref("Issue"))),
        f"DELETE {R}/issues/{{number}}/blockers/{{issue_id}}": op(),
        f"DELETE {R}/watchers/{{username}}": op(),
        "GET /users/{user_id}/badges": op(array(TEXT)),
        **rows("/users", "username", "User"),
        **rows(f"{R}/issues", "number", "Issue"),
        **rows(f"{R}/hooks", "hook_id", "Hook"),
        **rows("/orgs/{org}/hooks", "hook_id", "Hook"),
        **rows("/hooks", "hook_id", "Hook"),
        **rows("/plans", "plan_id", "Plan"),
        **rows("/users/{username}/plans", "plan_id", "Plan"),
    }
    api = Imported(tmp_path_factory.mktemp("rows"), document(operations, schemas))
    return api, api.client()


@pytest.fixture
def api(built):
    built[0].requests.clear()
    return built[0]


@pytest.fixture
def client(built):
    return built[1]


def first(api, listing, row):
    api.replies = [[row]]
    return listing.first()


def refused(api, match, method, *row, **keywords):
    sent = api.sent
    with pytest.raises(plasmkit.ArgumentError, match=match):
        method(*row, **keywords)
    assert api.sent == sent


def test_a_row_fills_every_path_below_its_own(api, client):
    issues = client.repos.issues
    issue = first(api, issues.list(owner="ann", repo="figs"), ISSUE)
    first(api, issues.comments.list(issue), {"id": 1})
    first(
        api,
        issues.comments.list(owner="ann", repo="figs", issue_number=issue),
        {"id": 1},
    )
    assert api.sent[1:] == ["GET /repos/ann/figs/issues/7/comments"] * 2
    refused(api, "another `repo`", issues.comments.list, issue, repo="plums")
    refused(api, "`owner`", issues.get, issue, owner="bo")
    refused(api, "expected a row of", issues.comments.list, "7")
    refused(api, "`number`: it is missing", issues.get, owner="ann", repo="figs")


def test_the_caller_gives_what_a_row_lacks(api, client):
    issue = first(api, client.issues.list(), ISSUE)
    refused(api, "give `owner=`", client.repos.issues.delete, issue)
    client.repos.issues.delete(issue, owner="ann", repo="figs")
    assert api.sent[-1] == "DELETE /repos/ann/figs/issues/7"
    nameless = first(api, client.issues.list(), {"id": 70})
    refused(api, "no `number`", client.repos.issues.get, nameless, owner="a", repo="b")


def test_parents_and_top_level_rows_fill_their_variables(api, client):
    repo = first(api, client.teams.repos.list(team="t"), REPO)
    user = first(api, client.users.list(), USER)
    client.repos.issues.delete(repo, number=7)
    client.repos.watchers.delete(repo, username=user)
    client.repos.issues.delete(api.models.Repo.model_validate(REPO), number=8)
    api.replies = [[]]
    client.users.badges.list(user)
    assert api.sent[2:] == [
        "DELETE /repos/ann/figs/issues/7",
        "DELETE /repos/ann/figs/watchers/bo",
        "DELETE /repos/ann/figs/issues/8",
        "GET /users/9/badges",
    ]
    refused(api, "give `number=`", client.repos.issues.delete, repo)
    refused(api, "`username`", client.repos.watchers.delete, repo, username=repo)


def test_two_rows_of_one_entity_each_fill_their_own_part(api, client):
    issues = client.repos.issues
    issue = first(api, issues.list(owner="ann", repo="figs"), ISSUE)
    other = first(api, issues.list(owner="bo", repo="yams"), {"id": 80, "number": 8})
    issues.blockers.delete(issue, issue_id=other)
    assert api.sent[-1] == "DELETE /repos/ann/figs/issues/7/blockers/80"


@pytest.mark.parametrize(
    "kept", [lambda row: row, lambda r: pickle.loads(pickle.dumps(r))]
)
def test_a_row_stays_with_the_parent_that_it_was_read_under(api, client, kept):
    ours = kept(first(api, client.orgs.hooks.list(org="acme"), HOOK))
    theirs = kept(first(api, client.repos.hooks.list(owner="ann", repo="figs"), HOOK))
    client.orgs.hooks.delete(ours, org="acme")
    client.repos.hooks.delete(theirs, owner="ann", repo="figs")
    assert api.sent[2:] == [
        "DELETE /orgs/acme/hooks/3",
        "DELETE /repos/ann/figs/hooks/3",
    ]
    refused(api, "another `org`", client.orgs.hooks.delete, ours, org="other")
    refused(api, "came from /repos", client.orgs.hooks.delete, theirs, org="acme")
    refused(
        api, "came from /orgs", client.repos.hooks.delete, ours, owner="a", repo="b"
    )
    refused(api, "came from /orgs", client.hooks.delete, ours)


def test_a_row_that_names_its_parent_is_the_same_on_both_paths(api, client):
    plan = {"id": "p", "username": "bo"}
    client.users.plans.delete(first(api, client.plans.list(), plan))
    client.plans.delete(first(api, client.users.plans.list(username="bo"), plan))
    assert api.sent[1::2] == ["DELETE /users/bo/plans/p", "DELETE /plans/p"]


def test_an_async_client_takes_the_same_rows(api):
    async def main():
        http = httpx2.AsyncClient(transport=httpx2.MockTransport(api._answer))
        issues = api.package.AsyncClient(http_client=http).repos.issues
        issue = await issues.list(owner="ann", repo="figs").first()
        await issues.comments.list(issue).first()
        await issues.blockers.delete(issue, issue_id=issue)

    api.replies = [[ISSUE], []]
    asyncio.run(main())
    assert api.sent[1:] == [
        "GET /repos/ann/figs/issues/7/comments",
        "DELETE /repos/ann/figs/issues/7/blockers/70",
    ]


def test_a_type_checker_knows_what_each_row_leaves_to_give(api):
    folder = Path(api.package.__file__).parents[1]
    (folder / "use.py").write_text("""
from orchard import AsyncClient, Client
from orchard.models import Hook, Issue, TeamRepo, User

async def use(c: Client, a: AsyncClient, i: Issue, r: TeamRepo, u: User, h: Hook) -> None:
    c.repos.issues.comments.list(i)
    c.repos.issues.get(i, owner="ann", repo="figs")
    c.repos.watchers.delete(r, username=u)
    await a.repos.issues.get(r, number=7)
    await a.orgs.hooks.delete(h, org="acme")
    c.orgs.hooks.delete(h)  # type: ignore[call-overload]
    c.repos.issues.get(r)  # type: ignore[call-overload]
    c.repos.issues.comments.list(u)  # type: ignore[call-overload]
    c.repos.issues.comments.list()  # type: ignore[call-overload]
""")
    assert_passes("mypy", "--strict", "use.py", cwd=folder)


@pytest.mark.parametrize("fields", [["logn"], ["login", "login"], ["_"]])
def test_fields_that_do_not_fit_the_path_are_reported(imported, fields):
    api = imported(document(rows("/users", "login", "User"), {"User": obj(login=TEXT)}))
    get = api.domain["capabilities"]["user_get"]
    get["x-path-rows"] = [{"entity": "User", "fields": fields}]
    (api.folder / "domain.yaml").write_text(yaml.safe_dump(api.domain))
    assert "bad-value" in api.project.run("check", "orchard", "--json").out

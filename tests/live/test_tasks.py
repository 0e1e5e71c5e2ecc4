"""Thirteen ordinary tasks on a real Gitea, each as one program through the tools.

They run on the written catalog and on the one imported from the server's own document.
No program holds an id, a date or a result: all that it knows is in the task's words.
"""

import re
from typing import NamedTuple

import pytest

from plasmkit.tools import Toolbox
from tests.live.acme import CONFIG, CONFIG_PATH, Acme, encoded
from tests.support.gitea import start_gitea
from tests.support.pages import ROOT
from tests.support.project import Project
from tests.support.tools import seeds

pytestmark = pytest.mark.live

ENTITIES = ["Organization", "Repository", "Issue", "Comment", "Label", "Milestone"]


class Model(NamedTuple):
    """One session with the tools. `kind` says which of a task's programs it sends."""

    kind: str
    tools: Toolbox
    session: str

    def call(self, name, **arguments):
        result = self.tools.call(
            name, {"logical_session_ref": self.session} | arguments
        )
        assert not result.is_error, result.text
        return result

    def read(self, **programs):
        """The rows of each root, as tuples. They come from one call."""
        result = self.call("plasm", program=programs[self.kind])
        assert not re.search(r"\bpg\d", result.text), "the rows need a second call"
        record = self.tools.archived(result.facts["run_id"])
        return [[tuple(r.values()) for r in root["rows"]] for root in record["results"]]

    def write(self, state, **programs):
        """Runs a program. `state` reads what it changes, which only `plasm_run` may."""
        before = state()
        plan = self.call("plasm", program=programs[self.kind])
        assert state() == before
        self.call("plasm_run", run_ref=plan.facts["plan_commit_ref"])
        assert state() != before


@pytest.fixture(scope="module")
def server():
    """A server of its own, since the tasks count everything that an owner has."""
    with start_gitea() as server:
        yield server


@pytest.fixture(scope="module")
def acme(server):
    acme = Acme(server.api_url, server.token)
    with acme.http:
        acme.fill()
        yield acme


@pytest.fixture(scope="module", params=["written", "imported"])
def model(request, server, acme, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    catalog, files = ROOT / "catalogs/gitea", "Content"
    if request.param == "imported":
        document = f"{server.url}/swagger.v1.json"
        run = Project(folder).run("import", document, "--out", "gitea")
        assert run.status == 0, run.err
        catalog, files = folder / "gitea", "Contents"
    options = {"gitea": {"base_url": server.api_url, "token": server.token}}
    with Toolbox(catalog, state=folder / "state", options=options) as tools:
        wanted = seeds(*ENTITIES, "PullRequest", "Release", files, api="gitea")
        taught = tools.call("plasm_context", {"intent": "tidy acme", "seeds": wanted})
        assert not taught.is_error, taught.text
        yield Model(request.param, tools, taught.facts["logical_session_ref"])


def both(program):
    return {"written": program, "imported": program}


# ---- Tasks that read ----


@pytest.mark.parametrize("number, people", [(17, 0), (74, 2)])
def test_the_title_state_and_assignees_of_an_issue(model, acme, number, people):
    issue = f'Issue(owner="acme", repo="api", number={number})'
    [rows] = model.read(**both(issue + "[title, state, assignees[login]]"))
    assert rows == acme.summary(number) and len(rows[0][2]) == people


def test_the_open_issues_of_each_repository(model, acme):
    [rows] = model.read(
        written='Repository{owner="acme"}[name, open_issue_count]',
        imported='Organization("acme").repos[name, open_issues_count]',
    )
    assert sorted(rows) == sorted(acme.open_counts())


def test_the_count_of_issues_with_a_label(model, acme):
    assert (
        model.read(
            written='Issue{owner="acme", repo="api", labels.name="bug"}.aggregate(n=count)',
            imported="""
            issues = Issue{owner="acme", repo="api", state=all, type=issues}
            issues.filter{labels.name="bug"}.aggregate(n=count)
        """,
        )
        == [acme.bug_count()]
    )


def test_people_ranked_by_their_open_issues(model, acme):
    ranking = ".group_by(assignees.login, n=count).sort(n, desc)"
    [rows] = model.read(
        written='Issue{owner="acme", state=open}' + ranking,
        imported='Organization("acme").repos.issues{state=open, type=issues}' + ranking,
    )
    assert sorted(rows) == sorted(acme.workloads())
    assert [n for _, n in rows] == [n for _, n in acme.workloads()]


def test_titles_that_are_open_in_two_repositories(model, acme):
    program = """
        api = Issue{owner="acme", repo="api", state=open%(only)s}
        web = Issue{owner="acme", repo="web", state=open%(only)s}
        api.filter{title in web.title} => {
            title: _.title, api: _.number, web: web.filter{title=_.title}[number]
        }
    """
    [rows] = model.read(
        written=program % {"only": ""}, imported=program % {"only": ", type=issues"}
    )
    found = [(title, n, [twin["number"] for twin in web]) for title, n, web in rows]
    assert found == acme.shared_titles() != []


def test_issues_with_no_comment_from_an_assignee(model, acme):
    program = """
        assigned = Issue{owner="acme", repo="web", state=open, assignee!=null}
        counted = assigned => {
            number: _.number,
            replies: _.comments.filter{%s in _.assignees.login}.aggregate(n=count).n
        }
        counted.filter{replies=0}[number]
    """
    [rows] = model.read(written=program % "author", imported=program % "user.login")
    assert rows == acme.unanswered() != []


def test_mentions_of_a_word_in_any_case(model, acme):
    count = """ => {
        repo: _.name, n: _.issues{state=all, body~*"ECONNRESET"%s}.aggregate(n=count).n
    }"""
    [rows] = model.read(
        written='Repository{owner="acme"}' + count % "",
        imported='Organization("acme").repos' + count % ", type=issues",
    )
    assert sorted(rows) == sorted(acme.mentions())


def test_the_most_overdue_issues(model, acme):
    program = """
        late = Issue{owner="acme", repo="api", state=open, due_date<today-30d}
        worst = late.sort(due_date).limit(3) => {number: _.number, days: today - _.due_date}
        late.aggregate(n=count), worst
    """
    late = acme.overdue()
    assert model.read(**both(program)) == [[(len(late),)], late[:3]]


def test_the_percent_closed_of_each_milestone(model, acme):
    program = """
        Milestone{owner="acme", repo="api", state="all"} => {
            title: _.title, percent: round(100 * _.%(closed)s / (_.%(open)s + _.%(closed)s), 1)
        }
    """
    [rows] = model.read(
        written=program % {"open": "open_issue_count", "closed": "closed_issue_count"},
        imported=program % {"open": "open_issues", "closed": "closed_issues"},
    )
    assert sorted(rows) == sorted(acme.progress())


# ---- Tasks that write. Each puts back what the other catalog's turn needs. ----


def test_one_line_of_a_file_is_changed(model, acme):
    change = """
        text = replace(file.content, "timeout = 30", "timeout = 60")
        file.update(content=text, sha=file.sha, message="Raise the timeout"%s)
    """
    model.write(
        acme.config,
        written='file = Content(owner="acme", repo="api", ref="main", path="config/app.ini")'
        + change % "",
        imported='file = Contents(owner="acme", repo="api", filepath="config/app.ini")'
        + change % ', branch="main"',
    )
    assert (
        acme.config()
        == "[server]\nport = 8080\ntimeout = 60\n\n[db]\npool = 5\n# café\n"
    )
    original = {"content": encoded(CONFIG), "sha": acme.get(CONFIG_PATH)["sha"]}
    acme.send("PUT", CONFIG_PATH, original)


def test_one_label_is_replaced_by_another(model, acme):
    before, wanted = acme.label_sets(), acme.label_sets_once_triaged()
    model.write(
        acme.label_sets,
        written="""
            waiting = Issue{owner="acme", repo="web", state=open, labels=["needs-triage"]}
            added = waiting => _.add_labels(labels=["triaged"])
            waiting => _.remove_label_by_name(name="needs-triage")
        """,
        imported="""
            old = Label{owner="acme", repo="web", name="needs-triage"}.singleton()
            waiting = Issue{owner="acme", repo="web", state=open, type=issues, labels="needs-triage"}
            added = waiting => _.add_labels(labels=["triaged"])
            waiting => _.remove_label(label_id=old.id)
        """,
    )
    assert acme.label_sets() == wanted
    for number, names in before.items():
        if names != wanted[number]:
            path = f"/repos/acme/web/issues/{number}/labels"
            acme.send("PUT", path, {"labels": sorted(names)})


def test_overdue_issues_are_closed_with_a_comment(model, acme):
    late, wanted = acme.overdue("cli"), acme.threads_once_closed()
    program = """
        late = Issue{owner="acme", repo="cli", state=open, due_date<today-30d}
        told = late => %s closing #${_.number}: it was due on ${date(_.due_date)}.")
        late => _.update(state="closed")
    """
    model.write(
        acme.threads,
        written=program % '_.add_comment(body="@${_.author}',
        imported=program
        % 'Comment.create(owner=_.owner, repo=_.repo, issue_index=_.number, body="@${_.user.login}',
    )
    assert acme.threads() == wanted
    for number, _ in late:
        acme.send("PATCH", f"/repos/acme/cli/issues/{number}", {"state": "open"})


def test_a_release_lists_the_merged_pull_requests(model, acme):
    program = """
merged = PullRequest{owner="acme", repo="api", state=closed, merged=true}
notes = merged <<NOTES
{% for pull in rows %}- {{ pull.title }} (#{{ pull.number }}) by @{{ pull.AUTHOR }}
{% endfor %}
NOTES
Release.create(owner="acme", repo="api", tag_name="v1.1.0", name="v1.1.0", body=notes.content)
"""
    model.write(
        lambda: acme.get("/repos/acme/api/releases"),
        written=program.replace("AUTHOR", "author"),
        imported=program.replace("AUTHOR", "user.login"),
    )
    assert acme.notes() == acme.notes_of_merged_pulls()
    acme.send("DELETE", "/repos/acme/api/releases/tags/v1.1.0")

"""Issues, with their comments, labels, milestones and attachments."""

from datetime import UTC, datetime, timedelta

import httpx2
import pytest

from plasmkit import ArgumentError, Attachment, ProgramError
from tests.support.gitea import ADMIN, GUEST

from . import column, label_names, refused

DUE = datetime(2040, 3, 1, 12, tzinfo=UTC)


def scenario_the_life_of_an_issue(world):
    gitea = world.admin
    repo, here = world.repository()
    with gitea.expect_requests(1):
        bug = gitea.issue.create(**here, title="Gears slip", body="Größe: “名前”")
    assert (bug.owner, bug.repo, bug.number, bug.state) == (ADMIN, repo.name, 1, "open")
    assert abs(datetime.now(UTC) - bug.created_at) < timedelta(minutes=5)
    assert gitea.issue.get(**here, number=1).body == "Größe: “名前”"
    assert gitea.issue.repository(bug).id == repo.id
    assert gitea.issue.author(bug).login == ADMIN
    assert (gitea.issue.assignee(bug), gitea.issue.milestone(bug)) == (None, None)
    assert gitea.issue.assignees(bug).all() == []

    bug = gitea.issue.update(bug, assignees=[ADMIN], due_date=DUE)
    assert (bug.title, bug.due_date.date()) == ("Gears slip", DUE.date())
    assert gitea.issue.assignee(bug).login == ADMIN
    assert column(gitea.issue.assignees(bug), "login") == [ADMIN]
    assert gitea.issue.update(bug, title="Gears grind").due_date == bug.due_date
    bug = gitea.issue.update(bug, assignees=[], due_date=None, body="")
    assert (bug.assignee, bug.due_date, bug.body) == (None, None, "")

    gitea.issue.pin(bug)
    gitea.issue.lock(bug, reason="Resolved")
    assert (gitea.issue.get(bug).pin_order, gitea.issue.get(bug).is_locked) == (1, True)
    gitea.issue.unpin(bug)
    gitea.issue.unlock(bug)
    bug = gitea.issue.update(bug, state="closed")
    assert (bug.state, bug.pin_order, bug.is_locked) == ("closed", 0, False)
    assert bug.closed_at >= bug.created_at

    assert gitea.issue.delete(bug).status == 204
    with refused(404):
        gitea.issue.get(bug)


def scenario_finding_issues(world):
    gitea, word = world.admin, world.fresh("word")
    repo, here = world.repository()
    bug = gitea.label.create(**here, name="bug", color="ee0701")
    slow = gitea.label.create(**here, name="slow path", color="cccccc")
    gitea.milestone.create(**here, title="One")
    gitea.issue.create(**here, title=word, label_ids=[bug.id, slow.id], milestone="One")
    gitea.issue.create(**here, title="Mine", label_ids=[bug.id], assignees=[ADMIN])
    gitea.issue.update(world.guest.issue.create(**here, title=word), state="closed")

    def listed(**filters):
        return column(gitea.issue.query(**here, **filters), "number")

    assert listed() == column(gitea.repository.issues(repo), "number") == [3, 2, 1]
    assert (listed(state="open"), listed(state="closed")) == ([2, 1], [3])
    assert listed(labels=["bug"]) == [2, 1]
    assert listed(labels=["bug", "slow path"]) == listed(milestones=["One"]) == [1]
    assert (listed(created_by=GUEST), listed(assigned_to=ADMIN)) == ([3], [2])
    assert listed(q=word) == [3, 1]
    assert (listed(since=DUE), listed(before=DUE)) == ([], [3, 2, 1])

    # A search names no repository, so its rows find their key in their own JSON.
    (found,) = gitea.issue.search(q=word, created_by_me=True)
    assert gitea.issue.get(found).html_url.endswith(f"/{repo.full_name}/issues/1")
    assert gitea.issue.search(q=word, assigned_to_me=True).all() == []
    assert gitea.issue.search(q=word, owner=GUEST).all() == []


def scenario_the_issues_of_an_owner(world):
    gitea, owner = world.admin, world.fresh("org")
    gitea.organization.create(name=owner)
    for name in "one", "two":
        gitea.repository.create_in_organization(owner=owner, name=name)
        issue = gitea.issue.create(owner=owner, repo=name, title="Gears slip")
    gitea.issue.update(issue, state="closed")
    gitea.issue.create(**world.repository()[1], title="Another owner's")

    def listed(**filters):
        return sorted(
            column(gitea.issue.query_by_owner(owner=owner, **filters), "repo")
        )

    assert (listed(), listed(state="open")) == (["one", "two"], ["one"])
    assert (listed(since=DUE), listed(before=DUE)) == ([], ["one", "two"])


def scenario_comments(world):
    gitea = world.admin
    _, here = world.repository()
    bug = gitea.issue.create(**here, title="Gears slip")
    first = gitea.issue.add_comment(bug, body="Which gear?")
    second = world.guest.comment.create(**here, number=bug.number, body="Third")
    assert gitea.issue.comments(bug).all() == [first, second]
    assert gitea.comment.query(**here, number=1, before=DUE).all() == [first, second]
    assert gitea.comment.query(**here, number=1, since=DUE).all() == []
    assert gitea.comment.author(second).login == GUEST

    assert gitea.comment.update(first, body="Which one?").body == "Which one?"
    assert gitea.comment.get(**here, id=first.id).body == "Which one?"
    gitea.comment.delete(first)
    assert gitea.comment.query_by_repository(**here).all() == [second]
    assert gitea.issue.get(bug).comment_count == 1


def scenario_labels(world):
    gitea = world.admin
    repo, here = world.repository()
    issue = gitea.issue.create(**here, title="Gears slip")
    bug = gitea.label.create(**here, name="bug", color="#ee0701", description="Broken")
    ui = gitea.label.create(**here, name="area/ui", color="00aabb", exclusive=True)
    assert (bug.color, bug.description, ui.exclusive) == ("ee0701", "Broken", True)
    assert gitea.label.query(**here).all() == [ui, bug]

    assert gitea.issue.add_labels(issue, labels=["bug"]) == [bug]
    assert gitea.issue.add_labels(issue, labels=["area/ui"]) == [ui, bug]
    assert gitea.issue.labels(issue).all() == [ui, bug]
    assert label_names(gitea.issue.get(issue)) == ["area/ui", "bug"]
    gitea.issue.remove_label(issue, label_id=ui.id)
    assert gitea.label.query_by_issue(**here, number=issue.number).all() == [bug]
    gitea.issue.add_labels(issue, labels=["area/ui"])
    gitea.issue.remove_label_by_name(issue, name="bug")
    assert gitea.issue.labels(issue).all() == [ui]
    with gitea.expect_requests(1), pytest.raises(ArgumentError, match="bug"):
        gitea.issue.remove_label_by_name(issue, name="bug")
    assert gitea.issue.set_labels(issue, labels=["bug"]) == [bug]
    assert gitea.issue.set_labels(issue, labels=[]) == []

    assert gitea.label.update(bug, is_archived=True).is_archived
    gitea.label.update(bug, name="defect")
    bug = gitea.label.get(bug)
    assert (bug.name, bug.color, bug.is_archived) == ("defect", "ee0701", True)
    gitea.label.delete(bug)
    assert gitea.repository.labels(repo).all() == [ui]


def scenario_milestones_go_by_title(world):
    gitea = world.admin
    repo, here = world.repository()
    one = gitea.milestone.create(**here, title="1.0", description="First", due_date=DUE)
    beta = gitea.milestone.create(**here, title="1.0, beta")
    beta = gitea.milestone.update(beta, state="closed", due_date=DUE)
    assert (beta.title, beta.due_date.date()) == ("1.0, beta", DUE.date())
    assert gitea.milestone.get(beta).closed_at is not None
    assert set(column(gitea.repository.milestones(repo), "id")) == {one.id, beta.id}
    assert column(gitea.milestone.query(**here, state="open"), "id") == [one.id]
    assert column(gitea.milestone.query(**here, q="beta"), "id") == [beta.id]

    with gitea.expect_requests(2):
        bug = gitea.issue.create(**here, title="Gears slip", milestone="1.0")
    assert gitea.issue.milestone(bug).open_issue_count == 1
    with gitea.expect_requests(0):
        embedded = gitea.issue.milestone(bug, fetch=False)
    assert (embedded.owner, embedded.repo, embedded.id) == (ADMIN, repo.name, one.id)
    with gitea.expect_requests(1), pytest.raises(ArgumentError, match="2.0"):
        gitea.issue.create(**here, title="Never made", milestone="2.0")

    gitea.issue.create(**here, title="In no milestone")
    assert gitea.issue.update(bug, milestone=beta.title).milestone_title == beta.title
    with gitea.expect_requests(1):
        assert gitea.issue.update(bug, state="closed").milestone_title == beta.title
    assert column(gitea.milestone.issues(beta), "number") == [bug.number]
    in_beta = gitea.issue.query_by_milestone(**here, milestone_id=beta.id)
    assert column(in_beta, "number") == [bug.number]
    with gitea.expect_requests(1):
        assert gitea.issue.update(bug, milestone=None).milestone_title is None

    gitea.milestone.delete(one)
    with refused(404):
        gitea.milestone.get(one)


def scenario_attachments(world):
    gitea, data = world.admin, bytes(range(256)) * 40
    _, here = world.repository()
    bug = gitea.issue.create(**here, title="Gears slip")
    file = gitea.issue.attach(bug, file=Attachment(data, "image/png", "größe 1.png"))
    assert (file.number, file.name, file.size) == (bug.number, "größe 1.png", len(data))
    assert gitea.issue_attachment.get(file) == file
    assert gitea.issue.attachments(bug).all() == [file]
    assert gitea.issue_attachment.query(**here, number=bug.number).all() == [file]
    assert httpx2.get(file.download_url, trust_env=False).content == data
    gitea.issue_attachment.delete(file)
    assert gitea.issue.attachments(bug).all() == []


def scenario_names_that_gitea_would_drop(world):
    gitea, owner = world.admin, world.fresh("org")
    organization = gitea.organization.create(name=owner)
    gitea.repository.create_in_organization(owner=owner, name="r", auto_init=True)
    here, color = {"owner": owner, "repo": "r"}, "00aabb"
    shared = gitea.organization_label.create(
        owner=owner, name="shared", color=color, description="For all"
    )
    assert gitea.organization_label.query(owner=owner).all() == [shared]
    assert gitea.organization.labels(organization).all() == [shared]
    assert gitea.organization_label.get(shared).description == "For all"
    bug, *_ = (
        gitea.label.create(**here, name=name, color=color)
        for name in ("bug", "bug,ui", "twin", "twin")
    )
    old = gitea.milestone.create(**here, title="Old")
    gitea.milestone.update(old, state="closed")
    gitea.milestone.create(**here, title=str(old.id))
    gitea.issue.create(**here, title="A", label_ids=[bug.id], milestone="Old")
    issue = gitea.issue.create(
        **here, title="B", label_ids=[shared.id], milestone=str(old.id)
    )

    def listed(**filters):
        return column(gitea.issue.query(**here, **filters), "title")

    with gitea.expect_requests(1):
        assert listed() == ["B", "A"]
    with gitea.expect_requests(2):
        assert listed(labels=["bug"]) == ["A"]
    assert listed(milestones=["Old"]) == ["A"]
    # One milestone's title is the other's id.
    assert listed(milestones=[str(old.id)]) == ["B"]
    assert column(gitea.milestone.issues(old), "title") == ["A"]

    for names in "nope", "BUG", "shared", "bug,ui", "twin", str(bug.id), "":
        with pytest.raises(ArgumentError, match="`labels`"):
            listed(labels=["bug", names])
    for titles in ["Old", "nope"], ["old"], []:
        with pytest.raises(ArgumentError, match="milestone"):
            listed(milestones=titles)
    for query in gitea.issue.query_by_milestone, gitea.pull_request.query:
        with pytest.raises(ArgumentError, match="`milestone_id`"):
            query(**here, milestone_id=0).all()

    with pytest.raises(ArgumentError, match="'nope'"):
        gitea.issue.set_labels(issue, labels=["bug", "nope"])
    with pytest.raises(ArgumentError, match="`label_ids`"):
        gitea.issue.create(**here, title="Never made", label_ids=[10**6])
    with pytest.raises(ArgumentError, match="`default_branch`"):
        gitea.repository.update(**here, default_branch="nope")
    assert label_names(gitea.issue.get(issue)) == ["shared"]
    both = gitea.issue.set_labels(issue, labels=["bug,ui", "shared"])
    assert column(both, "name") == ["bug,ui", "shared"]
    assert gitea.label.get(both[0]) == both[0]
    with refused(404):
        gitea.label.delete(both[1])

    # A user has no list of an organization's labels.
    _, own = world.repository()
    with pytest.raises(ArgumentError, match="'nope'"):
        gitea.issue.add_labels(gitea.issue.create(**own, title="C"), labels=["nope"])


def scenario_a_program_closes_nothing_by_an_unknown_label(world):
    gitea = world.admin
    repo, here = world.repository()
    gitea.issue.create(**here, title="Stays open")
    rows = f'Issue{{owner="{ADMIN}", repo="{repo.name}", labels=["no-such-label"]}}'
    with pytest.raises(ProgramError, match="no-such-label"):
        gitea.run(f'{rows} => _.update(state="closed")')
    assert column(gitea.issue.query(**here), "state") == ["open"]

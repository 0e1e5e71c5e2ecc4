"""Pull requests and their reviews, and the overview that counts them."""

from datetime import UTC, datetime

from tests.support.gitea import ADMIN, GUEST

from . import column, encoded, eventually, label_names, refused

DUE = datetime(2040, 3, 1, 12, tzinfo=UTC)


def scenario_the_life_of_a_pull_request(world):
    gitea = world.admin
    repo, here = world.repository(auto_init=True)
    label = gitea.label.create(**here, name="docs", color="00aabb")
    milestone = gitea.milestone.create(**here, title="One")
    gitea.issue.create(**here, title="Move the README")
    branch = gitea.branch.create(**here, name="move")
    readme = gitea.content.get(**here, ref="move", path="README.md")
    gitea.content.create(**here, ref="move", path="doc.md", content=readme.content)
    gitea.content.delete(readme, sha=readme.sha)

    pull = gitea.pull_request.create(
        **here,
        title="WIP: Move it",
        head="move",
        base="main",
        assignees=[ADMIN],
        label_ids=[label.id],
        milestone="One",
    )
    assert (pull.number, pull.draft, label_names(pull)) == (2, True, ["docs"])
    assert column(gitea.issue.query(**here), "number") == [1]
    assert gitea.milestone.issues(milestone).all() == []
    assert gitea.pull_request.repository(pull).id == repo.id
    assert gitea.pull_request.author(pull).login == ADMIN
    assert gitea.pull_request.assignee(pull).login == ADMIN
    assert column(gitea.pull_request.assignees(pull), "login") == [ADMIN]
    assert gitea.pull_request.labels(pull).all() == [label]
    assert gitea.pull_request.milestone(pull).id == milestone.id
    assert column(gitea.milestone.pull_requests(milestone), "number") == [2]
    comment = gitea.pull_request.add_comment(pull, body="Nearly there")
    assert gitea.pull_request.comments(pull).all() == [comment]

    (file,) = gitea.pull_request.files(pull)
    assert (file.previous_path, file.path) == ("README.md", "doc.md")
    assert column(gitea.changed_file.query(**here, number=2), "status") == ["renamed"]
    commits = gitea.pull_request.commits(pull).all()
    assert len(commits) == 2 and pull.head_sha in column(commits, "sha")
    assert gitea.commit.query_by_pull_request(**here, number=2).all() == commits

    listed = gitea.pull_request.query(**here, base="main", created_by=ADMIN)
    assert column(listed, "additions") == [None]
    assert column(listed.hydrated(), "additions") == [0]
    assert gitea.pull_request.query(**here, base="move").all() == []
    assert gitea.pull_request.query(**here, created_by=GUEST).all() == []

    pull = gitea.pull_request.update(pull, title="Move it", label_ids=[], due_date=DUE)
    assert (pull.draft, pull.labels, pull.due_date.date()) == (False, [], DUE.date())
    assert (pull.milestone_title, pull.assignee) == ("One", ADMIN)
    assert gitea.pull_request.update(pull, due_date=None).due_date is None
    gitea.issue.update(**here, number=pull.number, milestone=None)
    assert gitea.pull_request.get(pull).milestone_title is None

    eventually(lambda: gitea.pull_request.get(pull).mergeable)
    with refused(409):
        gitea.pull_request.merge(pull, head_sha=branch.commit_sha)
    gitea.pull_request.merge(
        pull, style="squash", title="Move", message="Tidier", delete_branch=True
    )
    (listed,), pull = gitea.repository.pull_requests(repo), gitea.pull_request.get(pull)
    left_out = dict.fromkeys(["additions", "deletions", "merged_by"])
    assert listed.model_dump() == pull.model_dump() | left_out
    assert (pull.state, pull.merged) == ("closed", True)
    assert gitea.pull_request.merged_by(pull).login == ADMIN
    merge = gitea.commit.get(**here, sha=pull.merge_commit_sha)
    assert merge.message.startswith("Move\n\nTidier")
    with refused(404):
        gitea.branch.get(branch)


def scenario_reviewing_a_pull_request_from_a_fork(world):
    gitea, guest = world.admin, world.guest
    repo, here = world.repository(auto_init=True)
    fork = guest.repository.fork(repo, name=world.fresh("fork"))
    guest.content.create(
        owner=fork.owner, repo=fork.repo, ref="main", path="a.txt", content=encoded("a")
    )
    pull = guest.pull_request.create(
        **here, title="Add a", head=f"{GUEST}:main", base="main"
    )
    assert (pull.owner, pull.repo, pull.author) == (ADMIN, repo.name, GUEST)

    there = here | {"number": pull.number}
    with refused(422):
        guest.review.create(**there, state="APPROVED")
    review = gitea.review.create(**there, state="REQUEST_CHANGES", body="Add b too")
    assert (review.state, review.commit_sha) == ("REQUEST_CHANGES", pull.head_sha)
    assert gitea.review.get(review).body == "Add b too"
    assert gitea.review.author(review).login == ADMIN
    assert column(gitea.pull_request.reviews(pull), "id") == [review.id]
    assert column(gitea.review.query(**there), "id") == [review.id]
    gitea.review.delete(review)
    assert gitea.pull_request.reviews(pull).all() == []


def scenario_repository_overview(world):
    gitea = world.admin
    repo, here = world.repository(auto_init=True, description="An engine")
    bare = gitea.repository.overview(repo)
    assert (bare.open_pull_request_count, bare.latest_release) == (0, None)

    gitea.branch.create(**here, name="gears")
    gitea.pull_request.create(**here, title="Gears", head="gears", base="main")
    for title in ("One", "Two", "Three"):
        gitea.issue.create(**here, title=title)
    gitea.milestone.create(**here, title="Next")
    gitea.milestone.update(gitea.milestone.create(**here, title="Past"), state="closed")
    gitea.release.create(**here, tag_name="v1")
    gitea.release.create(**here, tag_name="v2-rc", prerelease=True)
    gitea.release.create(**here, tag_name="v3", draft=True)

    with gitea.expect_requests(5):
        overview = gitea.repository_overview.get(**here)
        pulls = gitea.repository_overview.open_pull_requests(overview).all()
        milestones = gitea.repository_overview.open_milestones(overview).all()
    assert overview.model_dump() == here | {
        "description": "An engine",
        "default_branch": "main",
        "branch_count": 2,
        "open_issue_count": 3,
        "open_pull_request_count": 1,
        "open_milestone_count": 1,
        "latest_release": "v1",
    }
    assert column(pulls, "title") == ["Gears"]
    assert [gitea.milestone.get(row).title for row in milestones] == ["Next"]

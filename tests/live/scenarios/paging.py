"""Lists longer than Gitea's page of 50."""

from . import column


def scenario_120_issues(world):
    gitea = world.admin
    _, here = world.repository()
    for number in range(1, 121):
        gitea.issue.create(**here, title=f"Issue {number}")
    newest_first = list(range(120, 0, -1))

    with gitea.expect_requests(0):
        issues = gitea.issue.query(**here, state="open")
    with gitea.expect_requests(3):
        assert column(issues, "number") == newest_first
    with gitea.expect_requests(1):
        assert issues.first().title == "Issue 120"
    with gitea.expect_requests(2):
        assert column(issues.take(51), "number") == newest_first[:51]

    pages = list(issues.pages())
    assert [len(page.rows) for page in pages] == [50, 50, 20]
    assert pages[0].reply.headers["x-total-count"] == "120"
    assert pages[-1].next is None
    assert len(next(issues.pages(size=7)).rows) == 7
    assert sum(len(page.rows) for page in issues.pages(size=100)) == 120

    # Another client takes over after the first page, by way of a plain string.
    bookmark, other = pages[0].next, world.connect()
    assert world.server.token not in bookmark
    with other.expect_requests(2):
        rest = other.issue.query(**here, state="open").pages(after=bookmark)
        assert [row.number for page in rest for row in page.rows] == newest_first[50:]

    # Gitea's links name 127.0.0.1, whatever name it was reached by.
    by_name = world.server.api_url.replace("127.0.0.1", "localhost")
    assert len(world.connect(base_url=by_name).issue.query(**here).take(51)) == 51

    # With exactly two full pages, only an empty third one shows the end.
    for issue in issues.take(20):
        gitea.issue.update(issue, state="closed")
    assert column(issues, "number") == newest_first[20:]


def scenario_120_labels(world):
    gitea = world.admin
    repo, here = world.repository()
    names = [f"label {number:03}" for number in range(120)]
    for name in names:
        gitea.label.create(**here, name=name, color="00aabb")
    with gitea.expect_requests(3):
        assert column(gitea.repository.labels(repo), "name") == names

    issue = gitea.issue.create(**here, title="Well labelled")
    gitea.issue.set_labels(issue, labels=names[:60])
    with gitea.expect_requests(1):
        assert column(gitea.issue.labels(issue), "name") == names[:60]


def scenario_120_comments(world):
    gitea = world.admin
    _, here = world.repository()
    issue = gitea.issue.create(**here, title="Much discussed")
    bodies = [f"Comment {number}" for number in range(120)]
    for body in bodies:
        gitea.issue.add_comment(issue, body=body)
    with gitea.expect_requests(1):  # This list ignores paging, so page 2 would repeat.
        assert column(gitea.issue.comments(issue), "body") == bodies
    with gitea.expect_requests(3):
        assert column(gitea.comment.query_by_repository(**here), "body") == bodies

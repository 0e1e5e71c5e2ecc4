"""Each quarter of an hour, marks the issues that have no label yet."""

from plasmkit.agent import HandlerContext, define_schedule

from ..backlog import LABEL, client, repository, waiting


def mark(ctx: HandlerContext) -> None:
    gitea, (owner, repo) = client(ctx), repository()
    if all(label.name != LABEL for label in gitea.label.query(owner=owner, repo=repo)):
        gitea.label.create(owner=owner, repo=repo, name=LABEL, color="#fbca04")
    for issue in waiting(gitea):
        if not issue.labels:
            gitea.issue.add_labels(issue, labels=[LABEL])


schedule = define_schedule(name="mark-new", cron="*/15 * * * *", handler=mark)

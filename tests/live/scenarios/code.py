"""Branches, tags, commits and files."""

import pytest

from plasmkit import ArgumentError, DecodeError
from tests.support.gitea import ADMIN

from . import column, encoded, refused


def scenario_branches_tags_and_commits(world):
    gitea = world.admin
    repo, here = world.repository(auto_init=True)
    branch = gitea.branch.create(**here, name="feature/gears", target="main")
    assert gitea.branch.get(**here, name="feature/gears") == branch
    assert set(column(gitea.branch.query(**here), "name")) == {"main", "feature/gears"}

    gitea.content.create(
        **here, ref=branch.name, path="a.txt", content=encoded("a"), message="Add a"
    )
    newest, first = gitea.branch.commits(branch)
    assert (newest.message, first.sha) == ("Add a\n", branch.commit_sha)
    assert gitea.repository.commits(repo).all() == [first]
    assert gitea.commit.query(**here, ref=branch.name, path="a.txt").all() == [newest]
    assert gitea.commit.get(**here, sha=newest.sha) == newest
    assert gitea.commit.author(newest).login == ADMIN

    tag = gitea.tag.create(**here, name="rc/1", target=branch.name, message="Try it")
    assert (tag.message, gitea.tag.commit(tag)) == ("Try it", newest)
    assert gitea.tag.get(tag).commit_sha == newest.sha
    assert column(gitea.tag.query(**here), "name") == ["rc/1"]
    assert column(gitea.repository.tags(repo), "commit_sha") == [newest.sha]
    gitea.tag.delete(tag)
    with refused(404):
        gitea.tag.get(tag)

    gitea.branch.rename(branch, new_name="feature/cogs")
    gitea.branch.delete(**here, name="feature/cogs")
    assert column(gitea.repository.branches(repo), "name") == ["main"]


def scenario_files_stay_on_their_branch(world):
    gitea = world.admin
    repo, here = world.repository(auto_init=True)
    branch = gitea.branch.create(**here, name="docs/draft")
    there, path = here | {"ref": branch.name}, "docs/größe 50%/a#b?.md"
    made = gitea.content.create(**there, path=path, content=encoded("one"))
    assert (made.path, made.name, made.size) == (path, "a#b?.md", 3)
    assert gitea.content.get(**there, path=path).content == encoded("one")

    assert column(gitea.repository.contents(repo), "path") == ["README.md"]
    top = {row.path: row for row in gitea.content.query(**there)}
    assert gitea.branch.contents(branch).all() == list(top.values())
    assert (top["docs"].type, top["README.md"].type) == ("dir", "file")
    assert gitea.content.entries(top["README.md"]).all() == []
    (folder,) = gitea.content.entries(top["docs"])
    listing = gitea.content.query_directory(**there, directory=folder.path)
    assert column(listing, "content") == [None]
    assert column(listing.hydrated(), "content") == [encoded("one")]
    with pytest.raises(DecodeError):
        gitea.content.get(folder)
    with gitea.expect_requests(0), pytest.raises(ArgumentError):
        gitea.content.get(**there, path="docs/../README.md")

    changed = gitea.content.update(made, content=encoded("two"), sha=made.sha)
    assert gitea.content.get(made).content == encoded("two")
    with refused(422):
        gitea.content.update(made, content=encoded("three"), sha=made.sha)
    gitea.content.delete(changed, sha=changed.sha, message="Drop it")
    assert gitea.branch.get(branch).commit_message == "Drop it\n"
    with refused(404):
        gitea.content.get(changed)

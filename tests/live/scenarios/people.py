"""Users, organizations, and the repositories that they own and share."""

from tests.support.gitea import ADMIN, GUEST

from . import column, refused


def scenario_users(world):
    gitea = world.admin
    me, guest = gitea.user.me(), gitea.user.get(GUEST)
    assert (me.login, me.is_admin, guest.is_admin) == (ADMIN, True, False)
    assert me.created_at.utcoffset() is not None
    assert column(gitea.user.search(q="gue"), "login") == [GUEST]

    assert gitea.user.follow(guest).status == 204
    assert column(gitea.user.following(me), "login") == [GUEST]
    assert column(gitea.user.followers(guest), "login") == [ADMIN]
    assert gitea.user.query_following(login=ADMIN).first().follower_count == 1
    assert gitea.user.query_followers(login=GUEST).first().following_count == 1
    gitea.user.unfollow(GUEST)
    assert gitea.user.followers(guest).all() == []


def scenario_organizations(world):
    gitea, name = world.admin, world.fresh("org")
    org = gitea.organization.create(
        name=name,
        full_name="Gear Works",
        description="Gears",
        email="gears@example.com",
        location="The shed",
        website="https://gears.example",
        visibility="limited",
    )
    assert gitea.organization.get(name) == org
    assert (org.full_name, org.visibility) == ("Gear Works", "limited")
    changed = gitea.organization.update(org, description="Cogs")
    assert changed.model_dump() == org.model_dump() | {"description": "Cogs"}
    assert gitea.organization.update(org, location="").description == "Cogs"

    assert name in column(gitea.organization.query(), "name")
    assert name in column(gitea.organization.query_by_member(login=ADMIN), "name")
    assert name in column(gitea.user.organizations(gitea.user.me()), "name")
    assert column(gitea.organization.members(org), "login") == [ADMIN]
    assert column(gitea.user.query_members(organization=name), "login") == [ADMIN]

    repo = gitea.repository.create_in_organization(owner=name, name="cog", private=True)
    assert (repo.owner, repo.repo, repo.private) == (name, "cog", True)
    assert column(gitea.organization.repositories(org), "id") == [repo.id]
    gitea.repository.delete(repo)
    gitea.organization.delete(org)
    with refused(404):
        gitea.organization.get(name)


def scenario_repositories(world):
    gitea, word = world.admin, world.fresh("word")
    repo, here = world.repository(description=word, default_branch="trunk")
    assert gitea.repository.get(**here).id == repo.id
    assert (repo.empty, repo.default_branch) == (True, "trunk")
    assert gitea.repository.parent(repo) is None
    assert gitea.repository.branches(repo).all() == []

    for rows in (
        gitea.repository.query(owner=ADMIN),
        gitea.repository.query_mine(),
        gitea.user.repositories(gitea.user.me()),
    ):
        assert repo.full_name in column(rows, "full_name")

    def found(**arguments):
        return column(gitea.repository.search(**arguments), "id")

    assert found(q=repo.name, sort="stars", order="desc") == [repo.id]
    assert (found(q=word), found(q=word, include_description=True)) == ([], [repo.id])
    gitea.repository.set_topics(repo, topics=[word])
    assert found(q=word, topic=True) == [repo.id]

    renamed = gitea.repository.update(repo, name=word, archived=True)
    assert (renamed.repo, renamed.description, renamed.topics) == (word, word, [word])
    assert found(q=word, archived=True) == [repo.id]
    assert found(q=word, archived=False) == []
    assert gitea.repository.delete(renamed).status == 204
    with refused(404):
        gitea.repository.get(renamed)


def scenario_sharing_a_repository(world):
    gitea, guest = world.admin, world.guest
    repo, here = world.repository(auto_init=True, private=True)
    with refused(404):
        guest.repository.get(repo)
    gitea.repository.add_collaborator(repo, login=GUEST, permission="read")
    assert column(gitea.repository.collaborators(repo), "login") == [GUEST]
    assert column(gitea.user.query_collaborators(**here), "login") == [GUEST]

    guest.repository.star(repo)
    assert column(gitea.repository.stargazers(repo), "login") == [GUEST]
    assert column(gitea.user.query_stargazers(**here), "login") == [GUEST]
    assert column(guest.user.starred(guest.user.me()), "id") == [repo.id]
    assert guest.repository.query_starred(login=GUEST).first().star_count == 1
    guest.repository.unstar(repo)
    assert gitea.repository.stargazers(repo).all() == []

    # A fork's key is its own, not that of the call that made or listed it.
    name = world.fresh("fork")
    fork = guest.repository.fork(repo, name=name)
    assert (fork.owner, fork.repo, fork.is_fork) == (GUEST, name, True)
    assert column(gitea.repository.forks(repo), "owner") == [GUEST]
    assert column(gitea.repository.query_forks(**here), "repo") == [name]
    assert guest.repository.parent(fork).full_name == repo.full_name

    gitea.repository.remove_collaborator(repo, login=GUEST)
    with refused(404):
        guest.repository.get(repo)

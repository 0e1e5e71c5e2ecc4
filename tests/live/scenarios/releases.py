"""Releases and their files."""

import httpx2

from plasmkit import Attachment
from tests.support.gitea import ADMIN

from . import column, refused


def scenario_releases(world):
    gitea = world.admin
    repo, here = world.repository(auto_init=True)
    with refused(404):
        gitea.release.get_latest(**here)
    draft = gitea.release.create(
        **here, tag_name="engine/1.0", target="main", name="One", body="Go", draft=True
    )
    trial = gitea.release.create(**here, tag_name="2.0-rc", prerelease=True)
    assert set(column(gitea.repository.releases(repo), "id")) == {draft.id, trial.id}
    assert column(gitea.release.query(**here, draft=True), "id") == [draft.id]
    assert column(gitea.release.query(**here, prerelease=True), "id") == [trial.id]

    release = gitea.release.update(draft, draft=False)
    assert (release.name, release.body, release.draft) == ("One", "Go", False)
    assert gitea.release.get(draft) == release
    assert gitea.release.get_latest(**here) == release
    assert gitea.release.get_by_tag(**here, tag_name="engine/1.0") == release
    assert gitea.release.author(release).login == ADMIN

    there = here | {"release_id": release.id}
    file = Attachment(b"\x00\xff\r\n", "application/zip", "engine.zip")
    asset = gitea.release_asset.create(**there, file=file)
    assert (asset.release_id, asset.name, asset.size) == (release.id, "engine.zip", 4)
    assert gitea.release_asset.get(asset) == asset
    assert column(gitea.release.assets(release), "id") == [asset.id]
    assert column(gitea.release_asset.query(**there), "id") == [asset.id]
    assert httpx2.get(asset.download_url, trust_env=False).content == b"\x00\xff\r\n"
    gitea.release_asset.delete(asset)
    assert gitea.release.assets(release).all() == []

    gitea.release.delete(release)
    with refused(404):
        gitea.release.get(release)
    assert gitea.tag.get(**here, name="engine/1.0").message

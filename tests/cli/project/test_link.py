import pytest


@pytest.fixture
def vercel(tmp_path, monkeypatch):
    """Puts a script on an otherwise empty PATH. It notes its arguments where it runs."""
    (folder := tmp_path / "bin").mkdir()
    monkeypatch.setenv("PATH", str(folder))

    def install(status):
        script = f'#!/bin/sh\necho "$@" >> calls\nexit {status}\n'
        (folder / "vercel").write_text(script)
        (folder / "vercel").chmod(0o755)

    return install


def test_it_links_and_then_pulls_in_the_project(project, started, vercel):
    vercel(0)
    assert project.run("link", started.root).status == 0
    assert (started.root / "calls").read_text() == "link\nenv pull .env.local\n"


def test_a_failed_link_pulls_nothing(started, vercel):
    vercel(7)
    run = started.run("link")
    assert run.status == 1 and "`vercel link` failed, with exit status 7" in run.err
    assert (started.root / "calls").read_text() == "link\n"


def test_a_missing_cli_is_named(started, vercel):
    run = started.run("link")
    assert run.status == 1 and "`vercel`, is not on PATH" in run.err

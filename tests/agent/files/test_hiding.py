"""Views that hide more than the system folder, and the helpers for virtual paths."""

import pytest
from fsspec.implementations.dirfs import DirFileSystem
from fsspec.implementations.memory import MemoryFileSystem

from plasmkit.agent import (
    AgentError,
    AgentRuntime,
    build_tools_view,
    hide_under,
    inside_subtree,
    normalize_path,
)


@pytest.mark.parametrize("on_disk", [True, False])
def test_a_runtime_hides_what_its_root_view_does(tmp_path, on_disk):
    memory = MemoryFileSystem()
    memory.mkdir(str(tmp_path))
    root = tmp_path if on_disk else DirFileSystem(str(tmp_path), memory)
    whole, seen = hide_under(root), []
    for path in "/.env", "/docs/private/a.md", "/docs/b.md", "/.settings/c.md":
        whole.write_text(path, "text")
    view = hide_under(hide_under(root, ".env"), "docs/private/")
    runtime = AgentRuntime(view, error_handler=lambda _, at: seen.append(at.path))
    files = runtime.files
    assert [e.path for e in files.list("/") + files.list("/docs")] == [
        "/docs",
        "/docs/b.md",
    ]
    assert not files.exists("/.env") and seen == ["/.env"]
    with pytest.raises(PermissionError, match="Path is hidden"):
        files.write_text("/docs/Private/a.md", "")
    with pytest.raises(PermissionError, match="Path is hidden"):
        files.move("/docs", "/open")
    assert runtime.system_files.read_text("/c.md") == "text"
    assert [e.name for e in build_tools_view(root).list("/")] == [".env", "docs"]
    with pytest.raises(AgentError, match="system view"):
        hide_under(runtime.system_files, "/c.md")


def test_links_and_real_paths_are_hidden_too(tmp_path):
    root = tmp_path / "root"
    root.mkdir()
    for file in root / "a", root / "real", root / "keys", tmp_path / "outside":
        file.write_text("text")
    (root / "in").symlink_to("real")
    (root / "out").symlink_to(tmp_path / "outside")
    (root / "to-keys").symlink_to("keys")
    view = hide_under(root, "in", "out", str(root / "keys"))
    assert [entry.name for entry in view.list("/")] == ["a"]


@pytest.mark.parametrize("path", ["/", "../x", "*.pem", ["a"]])
def test_a_path_that_would_hide_all_or_nothing_is_refused(tmp_path, path):
    with pytest.raises(AgentError):
        hide_under(tmp_path, path)


def test_virtual_paths():
    assert normalize_path("docs\\./a/../b/") == "/docs/b"
    paths = "/docs", "docs/a", "/DOCS/a", "/docs2", "/docs/../a", "../docs"
    assert [inside_subtree(path, "/docs/") for path in paths] == [True] * 3 + [
        False
    ] * 3

import subprocess

import pytest

from plasmkit.cli.dispatch import COMMANDS

ASK = """
source completion.bash
COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
"$(complete -p plasmkit | sed 's/.*-F \\([^ ]*\\).*/\\1/')" 2>/dev/null
echo "${COMPREPLY[@]}"
"""


def test_bash_completes_commands_options_and_paths(project):
    project.catalog()
    script = project.run("completion", "bash").out
    (project.root / "completion.bash").write_text(script)
    for typed, offered in (
        ("bu", "build"),
        ("build --ch", "--check"),
        ("check cat", "catalogs"),
    ):
        command = ["bash", "-c", ASK, "bash", "plasmkit", *typed.split()]
        done = subprocess.run(command, cwd=project.root, capture_output=True, text=True)
        assert done.stdout.split() == [offered], done.stderr


@pytest.mark.parametrize("shell", ["zsh", "fish"])
def test_the_other_scripts_name_every_command(project, shell):
    script = project.run("completion", shell).out
    assert all(name in script for name in COMMANDS) and "base-url" in script


def test_the_help_starts_with_the_main_job(project):
    lines = project.run("--help").out.splitlines()
    assert [line.split()[0] for line in lines if line.startswith("  ")][0] == "build"
    assert max(map(len, lines)) <= 80

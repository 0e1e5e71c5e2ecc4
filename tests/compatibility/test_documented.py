"""The names, commands and examples that the last release's manual shows still work.

To break one on purpose, edit it in `documented/` and put the upgrade step in CHANGELOG.md.
"""

from pathlib import Path

import pytest

import plasmkit.tools
from tests.compatibility.surface import surface
from tests.support.pages import run_on_bookshop

DOCUMENTED = Path(__file__).with_name("documented")


def breaks():
    lines = (DOCUMENTED / "names.txt").read_text("utf-8").splitlines()
    listed = {name: set(facts) for name, *facts in map(str.split, lines)}
    today, found = surface(), []
    for name, facts in listed.items():
        if name not in today:
            found.append(f"{name} was removed")
        elif lost := facts - today[name]:
            found.append(f"{name} lost {' '.join(sorted(lost))}")
    owners = {name.partition("(")[0] for name in listed if "(" in name}
    for name in today.keys() - listed.keys():
        if name.partition("(")[0] in owners and "optional" not in today[name]:
            found.append(f"{name} is new and required")
    return sorted(found)


def test_the_names_and_commands_are_kept():
    assert breaks() == []


@pytest.mark.parametrize(
    ("archived", "verdicts"),
    [
        (lambda self, run_id, *, tenant="", more=0: 0, []),
        (lambda self, run_id: 0, ["(tenant) was removed"]),
        (lambda self, run_id, *, tenant: 0, ["(tenant) lost optional"]),
        (lambda self, run_id, *, more, tenant="": 0, ["(more) is new and required"]),
    ],
)
def test_a_break_is_noticed_and_an_addition_is_not(archived, verdicts, monkeypatch):
    monkeypatch.setattr(plasmkit.tools.Toolbox, "archived", archived)
    assert breaks() == [f"plasmkit.tools.Toolbox.archived{end}" for end in verdicts]


@pytest.mark.parametrize("page", sorted(DOCUMENTED.glob("*.md")), ids=lambda p: p.name)
def test_the_examples_run_and_print_the_same(page, tmp_path):
    run_on_bookshop(page, tmp_path)

"""The public names are those of the committed list."""

import pytest

import plasmkit.tools
from tests.compatibility import listing
from tests.compatibility.surface import surface


@pytest.fixture(scope="module")
def today():
    return surface()


def test_nothing_that_was_promised_is_broken(today):
    broken = listing.breaks(listing.read(), today)
    assert not broken, "This breaks users' code:\n" + "\n".join(broken)


def test_everything_public_is_listed(today):
    new = listing.additions(listing.read(), today)
    advice = f"Make these private, or promise them for ever with `{listing.REFRESH}`:"
    assert not new, "\n".join([advice, *new])


@pytest.mark.parametrize(
    ("archived", "verdict"),
    [
        (lambda self, run_id, *, tenant="", more=0: 0, None),
        (lambda self, run_id="", tenant="": 0, None),
        (lambda self, run_id: 0, "(tenant) was removed"),
        (lambda self, run_id, *, tenant: 0, "it lost optional"),
        (lambda self, run_id, /, *, tenant="": 0, "it lost keyword"),
        (lambda self, tenant="", run_id="": 0, "it lost position=0"),
        (lambda self, run_id, *, more, tenant="": 0, "(more) is new and required"),
    ],
)
def test_a_refresh_takes_additions_and_no_break(
    today, archived, verdict, monkeypatch, tmp_path
):
    (file := tmp_path / "public.txt").touch()
    listing.refresh(today, file)
    monkeypatch.setattr(plasmkit.tools.Toolbox, "archived", archived)
    changed = surface()
    broken = listing.refresh(changed, file)
    if verdict is None:
        assert listing.additions(today, changed) and listing.read(file) == changed
    else:
        assert [verdict in each for each in broken] == [True]
        assert listing.read(file) == today

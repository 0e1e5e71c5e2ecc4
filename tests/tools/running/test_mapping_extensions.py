"""plasmkit's own mapping keys, as a program meets them."""

import shutil
from pathlib import Path

import httpx2
import pytest
import yaml

from tests.support.generate import compile_catalog
from tests.wire.spell import literal, var


@pytest.fixture
def remapped(mill, tmp_path):
    folder = shutil.copytree(Path(__file__).with_name("mill"), tmp_path / "mill")
    mappings = yaml.safe_load((folder / "mappings.yaml").read_text())
    key = var("id") | {"x-joined": True, "suffix": ")"}
    mappings["sack_delete"]["path"] = [literal("sacks("), key]
    mappings["sack_query"]["pagination"] = {
        "params": {"page": {"counter": 1}},
        "x-stop-on-repeat": True,
    }
    (folder / "mappings.yaml").write_text(yaml.safe_dump(mappings))
    mill.catalog = compile_catalog(folder)
    return mill


def test_a_review_spells_a_joined_path(remapped):
    assert "/v1/sacks(1)" in remapped.dry("Sack(1).delete()").review
    each = "few = Sack.limit(3)\ndone = few => Sack(_.id).delete()\ndone"
    assert "/v1/sacks({id}) (once for each row" in remapped.dry(each).review


def test_a_stored_page_still_notices_a_repeat(remapped):
    same = [httpx2.Response(200, json=remapped.sacks) for _ in range(2)]
    remapped.replies["GET /sacks"] = same
    tables = remapped.follow(remapped.run("Sack"))
    assert len(tables) > 1
    assert [row[0] for table in tables for row in table[1:]] == [
        str(sack["id"]) for sack in remapped.sacks
    ]
    assert remapped.requests == ["GET /sacks?1", "GET /sacks?2"]

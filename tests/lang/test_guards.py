"""What stops a write from reaching other rows than the program names."""

import pytest

from plasmkit import ProgramError


@pytest.mark.parametrize(
    "read",
    [
        "Work{tags=[]}",
        "Work{tags=[null]}",
        "Work{since=null}",
        "Work.query(medium=null)",
        "Work{since=null}.artist_id.works",
    ],
)
def test_a_blank_constant_cannot_select_rows_for_a_write(refusal, museum, steps, read):
    assert "null or empty" in refusal(f"{read} => _.delete()", museum).message
    assert steps(f"{read}, Work(1).delete()")


def test_an_empty_hole_stops_even_an_earlier_write(server):
    program = (
        "a = Work(1).lock()\nb = Work(2)\nWork{tags=$t, since=b.cleaned} => _.delete()"
    )
    with pytest.raises(ProgramError, match="`tags` selects rows"):
        server.run(program, t=[])
    assert server.sent == []


def test_a_reference_must_hold_something_to_select_by(server):
    program = "b = Work(2)\nWork{tags=b.tags} => _.delete()"
    server.routes = {"/works/2": {"id": 2, "tags": []}, "/works": [{"id": 3}]}
    with pytest.raises(ProgramError, match="`tags` selects rows"):
        server.run(program)
    assert server.sent == ["GET /works/2"]
    server.routes["/works/2"]["tags"] = ["a"]
    server.run(program)
    assert server.sent[-2:] == ["GET /works?tags=a", "DELETE /works/3"]

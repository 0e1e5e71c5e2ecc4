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


@pytest.mark.parametrize(
    ("program", "write"),
    [
        ("w = Work(7)\nw.delete(id=$h)", "DELETE /works/7"),
        ("w = Work($h)\nw.delete(id=7)", "DELETE /works/7"),
        ("Work(7).delete(id=$h)", "DELETE /works/7"),
        ("Work => _.delete(id=$h)", "DELETE /works/7"),
        ("Room(wing='7', name='a').air(wing=$h)", "POST /air/7"),
    ],
)
def test_an_argument_may_repeat_the_key_but_not_differ(server, program, write):
    server.routes = {
        "/works/7": {"id": 7},
        "/works/8": {"id": 8},
        "/works": [{"id": 7}],
    }
    kind = str if "Room" in program else int
    with pytest.raises(ProgramError) as caught:
        server.run(program, h=kind(8))
    assert caught.value.code == "bad_identity"
    assert all(request.startswith("GET") for request in server.sent)
    server.run(program, h=kind(7))
    assert server.sent[-1] == write


def test_a_hole_that_repeats_the_key_may_be_unset(server):
    server.run("Work(7).delete(id=$h)")
    assert server.sent == ["DELETE /works/7"]

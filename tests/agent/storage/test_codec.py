from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from plasmkit.agent import session_codec
from plasmkit.agent.errors import AgentError
from tests.agent.storage.sample import sample, turn

TEXT = st.text("a$\0\n\ud83d\ude00é", max_size=4)
VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False)
    | st.binary()
    | TEXT,
    lambda inner: st.lists(inner) | st.dictionaries(TEXT | st.integers(), inner),
    max_leaves=6,
)


def test_format_1_always_loads():
    # Users have files like this one. Never write it again.
    frozen = Path(__file__).with_name("format_1.jsonl").read_bytes()
    assert session_codec.load(frozen) == sample()


def test_the_summaries_of_format_1_read_as_groups():
    state = session_codec.load(Path(__file__).with_name("format_1.jsonl").read_bytes())
    [outer] = state.groups
    inner, second = outer.children
    assert (outer.id, outer.depth, outer.turns) == ("t1-t2", 2, state.turns[:2])
    assert (inner.summary, inner.children) == ("first", state.turns[:1])
    assert second is state.turns[1]
    assert [node for node in state.walk() if node.type == "turn"] == state.turns


def test_a_session_loads_equal():
    assert session_codec.load(session_codec.dump(sample())) == sample()


@settings(max_examples=50)
@given(TEXT, VALUES)
def test_any_text_and_result_load_equal(text, content):
    original = turn(text, content)
    assert session_codec.load_turn(session_codec.dump_turn(original)) == original


def test_another_object_loads_as_its_text():
    class Thing:
        def __str__(self):
            return "a thing"

    assert session_codec.load_turn(session_codec.dump_turn(turn("a", Thing()))) == turn(
        "a", "a thing"
    )


def test_pinning_a_closed_turn_is_saved():
    closed = turn(outcome="ok")
    session_codec.dump_turn(closed)
    closed.pinned = True
    assert session_codec.load_turn(session_codec.dump_turn(closed)).pinned


def test_a_file_cut_short_never_loads():
    text = session_codec.dump(sample())
    ends = [at + 1 for at, letter in enumerate(text[:-1]) if letter == "\n"]
    for end in *ends, *range(0, len(text) - 1, 397):
        with pytest.raises(AgentError, match="damaged"):
            session_codec.load(text[:end])

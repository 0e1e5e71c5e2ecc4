"""Deep JSON is refused at one depth, however high the recursion limit is."""

import json
import random

import pytest

from plasmkit.values.documents import MAX_NESTING, load_body, loads, plain_loads

pytestmark = pytest.mark.usefixtures("high_recursion_limit")


def nested(depth, rng):
    """JSON whose strings are full of brackets, quotes and backslashes."""
    opening, closing = [], []
    for _ in range(depth):
        text = "".join(rng.choices('[]{}"\\é', k=rng.randrange(5)))
        text = json.dumps(text, ensure_ascii=False)
        is_list = rng.random() < 0.5
        opening.append(f"[{text}," if is_list else f"{{{text}:")
        closing.append("]" if is_list else "}")
    return "".join([*opening, "1", *reversed(closing)])


@pytest.mark.parametrize("parse", [loads, plain_loads, load_body])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_the_limit_is_exact(parse, encoding):
    rng = random.Random(1)
    text = nested(MAX_NESTING, rng)
    assert parse(text.encode(encoding)) == json.loads(text)
    with pytest.raises(RecursionError, match="more than 1000 deep"):
        parse(nested(MAX_NESTING + 1, rng).encode(encoding))


@pytest.mark.parametrize("value", [[[{}]] * 2000, "[" * 2000, ["\\", "[" * 2000]])
def test_many_brackets_are_not_depth(value):
    assert loads(json.dumps(value)) == value

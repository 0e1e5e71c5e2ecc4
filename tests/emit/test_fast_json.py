"""The IR's files have the bytes that `json` would give them."""

from hypothesis import example, given
from hypothesis import strategies as st

from plasmkit.emit.fast_json import ascii_json
from plasmkit.values.documents import dumps
from plasmkit.values.numbers import ExactNumber

scalars = (
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text(max_size=5)
)


@given(scalars | st.dictionaries(st.text(max_size=3), st.lists(scalars, max_size=3)))
@example([1e16, 1.5e300])
@example({"small": 1e-5})
@example(1e-7)
@example([0.0001, 1e15, -0.0, 10**30, ()])
@example("".join(map(chr, range(127))))
@example("\x7f")
@example("é\U0001f600")
@example("\ud800")
@example({"exact": ExactNumber("0.12345678901234567890")})
def test_any_value_is_spelt_as_dumps_spells_it(value):
    assert ascii_json(value) == dumps(value, ensure_ascii=True)

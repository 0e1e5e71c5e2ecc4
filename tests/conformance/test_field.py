"""The field acceptance cases: what users of API clients run into."""

import pytest

from tests.support.conformance import assert_cases_pass

pytestmark = pytest.mark.corpus


@pytest.mark.parametrize(
    "part", ["safety", "structure", "import", "http", "names", "tools", "agents"]
)
def test_every_case_passes(shared, tmp_path, part):
    assert_cases_pass(shared / f"conformance/field/test_{part}.py", "", tmp_path)

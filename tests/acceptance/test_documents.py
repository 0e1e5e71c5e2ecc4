"""The seven large documents, each imported and built once, as docs/openapi.md reports them."""

import pytest

from tests.openapi.fidelity import Fidelity
from tests.openapi.real import Real
from tests.support.checkers import assert_passes
from tests.support.project import Project

pytestmark = [pytest.mark.acceptance, pytest.mark.filterwarnings("ignore")]
NAMES = "komga langfuse prefect kubernetes openai stripe github"


@pytest.fixture(scope="module", params=NAMES.split())
def real(request, shared, tmp_path_factory):
    (file,) = shared.glob(f"corpus/openapi-large/{request.param}.*")
    return Real(Project(tmp_path_factory.mktemp(file.stem)), file, file.stem)


def test_nothing_is_left_out_or_lost(real):
    assert real.report["left_out"] == real.report["lost"] == []


def test_replies_are_faithful(shared, real):
    Fidelity(shared, real).assert_faithful()


def test_the_fake_answers_every_method_and_takes_the_documents_rows(shared, real):
    assert Fidelity(shared, real).fake_faults() == {}


def test_the_client_passes_mypy(real):
    assert_passes("mypy", "--strict", "generated", cwd=real.folder.parents[1])

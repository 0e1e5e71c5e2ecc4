"""Other people's documents import whole, and their clients send valid requests."""

import httpx2
import pytest

from tests.openapi.fidelity import Fidelity
from tests.openapi.real import Real, assert_is_whole
from tests.openapi.validity import UNJUDGED, Judge
from tests.support.checkers import assert_passes
from tests.support.project import Project

pytestmark = [pytest.mark.corpus, pytest.mark.filterwarnings("ignore")]
NAMES = "clickup discord giphy musixmatch notion openmeteo pokeapi spotify tvmaze"


@pytest.fixture(scope="module")
def imports(shared, tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("imports"))
    paths = sorted(shared.glob("corpus/openapi/*"))
    return {path.stem: Real(project, path, path.stem) for path in paths}


@pytest.mark.parametrize("name", NAMES.split())
def test_the_domain_is_recovered_as_the_manual_says(imports, name):
    assert_is_whole(imports[name])


@pytest.mark.parametrize("name", NAMES.split())
def test_each_request_is_valid(imports, name):
    faults = imports[name].invalid_requests()
    unjudged = {key[0] for key, found in faults.items() if found == [UNJUDGED]}
    assert {key: found for key, found in faults.items() if key[0] not in unjudged} == {}
    assert len(unjudged) == (name == "discord")


@pytest.mark.parametrize("name", NAMES.split())
def test_replies_are_faithful_and_the_fake_answers(shared, imports, name):
    fidelity = Fidelity(shared, imports[name])
    fidelity.assert_faithful()
    assert fidelity.fake_faults() == {}


@pytest.mark.parametrize(
    "name, path", [("giphy", "/gifs/search"), ("musixmatch", "/track.get")]
)
def test_the_validators_refuse_a_wrong_request(imports, name, path):
    request = httpx2.Request("GET", f"http://127.0.0.1:9{path}?api_key=k&apikey=k")
    assert "required" in str(Judge(imports[name].document).faults(request, path))


def test_the_clients_pass_mypy(imports):
    out = imports["giphy"].folder.parent
    assert_passes("mypy", "--strict", out.name, cwd=out.parent)

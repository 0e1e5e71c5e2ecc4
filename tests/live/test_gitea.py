"""The generated Gitea client, sync and async, against a real Gitea."""

import functools
import inspect
import re
from pathlib import Path

import pytest
import yaml

from generated.gitea import Client, models
from tests.live.driver import MODES, play
from tests.live.scenarios import code, errors, issues, paging, people, pulls, releases

pytestmark = pytest.mark.live

DOMAIN = Path(__file__).resolve().parents[2] / "catalogs" / "gitea" / "domain.yaml"
SCENARIOS = [
    function
    for module in (people, code, issues, paging, pulls, releases, errors)
    for name, function in vars(module).items()
    if name.startswith("scenario_")
]


@pytest.fixture(scope="session")
def played(gitea_server):
    """Plays each scenario once a mode. Under xdist, a worker plays those it missed."""
    return functools.cache(lambda scenario, mode: play(scenario, gitea_server, mode))


@pytest.fixture(scope="session")
def domain():
    return yaml.safe_load(DOMAIN.read_text(encoding="utf-8"))


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("scenario", SCENARIOS, ids=lambda f: f.__name__)
def test_scenario(played, scenario, mode):
    assert played(scenario, mode).methods


def methods_of(domain, client, entity):
    """An entity's methods: one for each capability, relation and reference field."""
    resource = re.sub(r"(?<=.)([A-Z])", r"_\1", entity).lower()
    methods = inspect.getmembers(getattr(client, resource), inspect.ismethod)
    names = {f"{resource}.{name}" for name, _ in methods if not name.startswith("_")}
    declared = domain["entities"][entity]
    types = [domain["values"][f["value_ref"]] for f in declared["fields"].values()]
    assert len(names) == (
        sum(c["entity"] == entity for c in domain["capabilities"].values())
        + len(declared.get("relations", {}))
        + sum(value["type"] == "entity_ref" for value in types)
    ), names
    return names


@pytest.mark.parametrize("mode", MODES)
def test_the_scenarios_reach_every_capability_relation_and_field(
    played, domain, gitea_server, mode
):
    """An empty list or a null does not count: it would hide a wrong path or type."""
    methods, fields = set(), set()
    with Client(base_url=gitea_server.api_url, token=gitea_server.token) as client:
        for entity in domain["entities"]:
            methods |= methods_of(domain, client, entity)
            fields |= {f"{entity}.{n}" for n in getattr(models, entity).model_fields}
    for scenario in SCENARIOS:
        methods -= played(scenario, mode).methods
        fields -= played(scenario, mode).fields
    assert (methods, fields) == (set(), set())

"""What a short script pays to import a client and make one call."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from pathlib import Path

from . import measure, synthetic
from .table import Line
from .workspace import CORPUS, HERE, PEER_PYTHON, PYTHON, build, peer_build

_TRANSPORT = """\
import {library} as http
row = {{"id": 1, "name": "cheri", "size": 20, "color": "f00", "default": False, "url": "u",
    "node_id": "n", "description": None, "created": 1, "object": "model", "owned_by": "o",
    "archived_at": None, "archived_by": None}}
transport = http.MockTransport(lambda request: http.Response(200, json=row))
"""
_BY_HAND = """\
from pydantic import BaseModel
class Berry(BaseModel):
    name: str
    id: int | None = None
    url: str | None = None
    growth_time: int | None = None
    max_harvest: int | None = None
    natural_gift_power: int | None = None
    size: int | None = None
    smoothness: int | None = None
    soil_dryness: int | None = None
with http.Client(base_url="http://127.0.0.1:9", transport=transport) as client:
    assert Berry.model_validate_json(client.get("/api/v2/berry/cheri/").content).size == 20
"""
_OURS = """\
from generated.{package} import Client
with Client(base_url="http://127.0.0.1:9", http_client=http.Client(transport=transport)) as c:
    assert c.{call}.name == "cheri"
"""
_PEERS = {
    "openapi-python-client": (
        "httpx",
        """\
from peer import Client
from peer.api.berries import api_v2_berry_list as berry_list
row |= {"count": 1, "results": [{"name": "cheri", "url": "u"}]}
client = Client(base_url="http://127.0.0.1:9", httpx_args={"transport": transport})
assert berry_list.sync(client=client).results[0].name == "cheri"
""",
    ),
    "githubkit": (
        "httpx",
        """\
from githubkit import GitHub
with GitHub("t", base_url="http://127.0.0.1:9", transport=transport, http_cache=False) as c:
    assert c.rest.issues.get_label("o", "r", "n").parsed_data.name == "cheri"
""",
    ),
    "openai": (
        "httpx2",
        """\
from openai import OpenAI
http_client = http.Client(transport=transport)
with OpenAI(api_key="t", base_url="http://127.0.0.1:9", http_client=http_client) as c:
    assert c.models.retrieve("m").owned_by == "o"
""",
    ),
}


def lines(work: Path) -> Iterator[Line]:
    out = work / "generated"
    build(CORPUS / "catalogs/pokeapi", out)
    for name, capabilities in ("small", 200), ("large", 2000):
        build(synthetic.write_catalog(work / name, capabilities), out)
    text = (CORPUS / "openapi/pokeapi.yaml").read_text("utf-8")
    (work / "peer.yaml").write_text(text.replace("type: ''", "type: string"), "utf-8")
    peer_build(work / "peer.yaml", work / "peer")

    def compare(
        rounds: int, python: Path, it: str, against: str, library: str = "httpx2"
    ) -> measure.Samples:
        def cost(library: str, script: str) -> float:
            code = _TRANSPORT.format(library=library) + script
            return measure.run([python, "-c", code], work).seconds

        sides = {
            "it": lambda: cost(library, it),
            "against": lambda: cost("httpx2", against),
        }
        return measure.interleave(rounds, sides)

    ours = _OURS.format(package="pokeapi", call='berry.get("cheri")')
    title = "Import PokéAPI and make one call, against httpx2 and one pydantic model"
    yield Line(title, compare(41, PYTHON, ours, _BY_HAND), 1.15)
    for name, (library, script) in _PEERS.items():
        yield Line(f"– {name}", compare(5, PEER_PYTHON, script, _BY_HAND, library))

    large, small = (
        _OURS.format(package=p, call="thing7.get(1)") for p in ("large", "small")
    )
    title = "Import and one call with 2,000 capabilities, against 200"
    yield Line(title, compare(11, PYTHON, large, small), 1.3)

    build(HERE.parent / "catalogs/gitea", out)
    (work / "integration.py").write_text(_INTEGRATION)
    mypy = [
        sys.executable,
        "-m",
        "mypy",
        "--strict",
        "--cache-dir",
        "/dev/null",
        "integration.py",
    ]
    cold = {
        "it": lambda: measure.run(
            mypy, work, MYPYPATH=str(HERE.parent / "codegen")
        ).seconds
    }
    yield Line(
        "mypy on a Gitea integration, with no cache", measure.interleave(1, cold)
    )


_INTEGRATION = """\
from generated.gitea import Client

with Client() as gitea:
    for issue in gitea.issue.query(owner="acme", repo="engine", state="open"):
        print(issue.number, len(gitea.issue.comments(issue).all()))
"""

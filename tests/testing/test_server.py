"""The fake over a socket, where only the request says which capability it is."""

import json
import signal
import socket

import httpx2
import pytest

import plasmkit
from generated import gitea
from plasmkit.testing import FakeApi
from tests.support.project import edit
from tests.testing.serving import served
from tests.testing.survey import Survey

CHECKED = [
    "Milestone.issues",
    "Milestone.pull_requests",
    "issue_add_labels",
    "issue_query_by_milestone",
    "issue_remove_label_by_name",
    "issue_set_labels",
]


@pytest.fixture(scope="module")
def server(zoo):
    with served(zoo) as both:
        yield both


@pytest.mark.parametrize("name", ["zoo", "gitea"])
def test_it_gives_the_rows_that_the_fake_gives(zoo, name):
    package = zoo if name == "zoo" else gitea
    inside = Survey(package, package.Client(http_client=FakeApi(package).http_client()))
    with served(package) as (client, _):
        outside = Survey(package, client).run()
    # It is not told which value a `value_check` looks for, and 7 is not in its lists.
    assert sorted(outside.failures) == (CHECKED if name == "gitea" else [])
    assert all("no row has the" in why for why in outside.failures.values())
    # The server cannot know what a list is read for, so it makes it suit every reader.
    shaped = {"keeper_search", "Census.boss"} if name == "zoo" else set()
    assert inside.run().failures == {}
    different = {k for k, v in outside.results.items() if inside.results[k] != v}
    assert different == shaped


def test_a_value_check_passes_for_the_values_that_it_lists():
    here = {"owner": "acme", "repo": "engine"}
    with served(gitea) as (client, _):
        names = [label.name for label in client.label.query(**here)]
        assert client.issue.query(**here, labels=names).all()
        assert client.milestone.issues(client.milestone.query(**here).first()).all()


def test_arguments_are_read_back_from_the_request(server):
    client, _ = server
    assert {row.diet for row in client.animal.query(diet="meat")} == {"meat"}
    assert client.pen.get(park="a/b ☃", code="%41").label == "a/b ☃/%41"
    assert client.animal.create(name="Ibis", weight_kg=2).weight_kg == 2
    assert client.keeper.hire(name="a&b").name == "a&b"
    assert client.job.get(31).id == 31
    photo = plasmkit.Attachment(b"\r\n\x00\xff", "image/png", "a.png")
    animal = client.animal.portray(7, photo=photo, name="Snow ☃")
    assert (animal.photo, animal.name) == (photo, "Snow ☃")


def test_a_pick_finds_only_the_names_that_are_listed(server):
    client, _ = server
    assert client.animal.create(name="Ibis", keeper="Name 2")
    with pytest.raises(plasmkit.ArgumentError, match="there are .'Name 1'"):
        client.animal.create(name="Ibis", keeper="Days")


def test_one_reply_serves_capabilities_that_send_the_same_request(server):
    assert server[1].get("summary").json().keys() == {"rows", "popular"}


@pytest.mark.parametrize(
    ("method", "path", "message", "nearest"),
    [
        ("GET", "animal/7", "is GET /v1/animal/7", "GET /v1/animals/{id} (animal_get)"),
        ("PUT", "jobs", "is PUT /v1/jobs", "POST /v1/jobs (job_start)"),
        ("GET", "rpc?do=x", "none has this query", "GET /v1/rpc (keeper_query)"),
        ("POST", "graphql", "none has this query", "POST /v1/graphql (job_query)"),
    ],
)
def test_an_unknown_route_names_the_nearest(server, method, path, message, nearest):
    reply = server[1].request(method, path)
    assert reply.status_code == 404
    assert message in reply.json()["message"]
    assert reply.json()["nearest"][0] == nearest


def test_odd_requests_get_an_answer(server):
    _, http = server
    assert http.get("animals/seven").status_code == 404
    assert http.head("animals").status_code == 404
    assert http.get("numbered/a?page=x&limit=-1").status_code == 200
    for body in b"{", b"[1]", b'{"title": [], "kg": NaN, "fed": {}}', b"\xff":
        assert http.post("animals", content=body).status_code == 200, body


@pytest.mark.parametrize(
    ("header", "status"),
    [("Content-Length: 99999999999", b"413"), ("Transfer-Encoding: chunked", b"411")],
)
def test_a_body_that_cannot_be_taken_is_refused(server, header, status):
    with socket.create_connection(("127.0.0.1", server[1].base_url.port)) as wire:
        wire.sendall(f"POST /v1/jobs HTTP/1.1\r\n{header}\r\n\r\n".encode())
        assert wire.recv(100).split()[1] == status


@pytest.mark.parametrize(
    ("stop", "words"), [(signal.SIGINT, []), (signal.SIGTERM, ["--json"])]
)
def test_the_command_serves_until_it_is_stopped(project, stop, words):
    domain = project.catalog(entities=["Hive", "Wasp"])
    edit(domain.with_name("mappings.yaml"), "wasps", "'http://127.0.0.1:7/wasps'")
    with project.spawn("mock", "catalogs/hives", *words, text=True) as process:
        try:
            line = process.stdout.readline()
            url = json.loads(line)["base_url"] if words else line.strip()
            assert url.startswith("http://127.0.0.1:")
            with httpx2.Client(trust_env=False, verify=False) as http:
                assert http.get(f"{url}/hives/a?key=secret").json() == {"tag": "a"}
                process.send_signal(stop)  # While a connection is open.
                out, err = process.communicate(timeout=20)
        finally:
            process.kill()
    assert (process.returncode, out) == (0, "")
    assert err.splitlines()[-2:] == [
        "plasmkit: warning: a client sends wasp_get to 127.0.0.1:7, not to this server",
        "GET /hives/a 200 hive_get",
    ]


def test_the_command_says_why_it_cannot_start(project):
    domain = project.catalog()
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        run = project.run("mock", "catalogs", "--port", port)
    assert (run.status, run.out) == (1, "")
    assert f"cannot listen on port {port}" in run.err
    assert project.run("mock", "catalogs", "--port", 70000).status == 2
    edit(domain, "value_ref: text", "value_ref: txet")
    run = project.run("mock", "catalogs")
    assert run.status == 1 and "txet" in run.err

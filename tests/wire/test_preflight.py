"""The reads before a write, which is not sent if one of them fails."""

import pytest

import plasmkit
from plasmkit import ArgumentError, CatalogError, DecodeError, NotFound
from tests.wire.spell import cap, const, entity, http, obj, rows, var, when

TARGET = {"kind": "hydrate_invoke_target", "get": "task_get", "prefix": "old"}
PAGED = {"params": {"after": {"from_response": "next"}}}
PICK = {
    "kind": "query_pick",
    "when": "state",
    "query": "state_query",
    "scope": {
        "team": {"from_preflight": {"prefix": "old", "path": ["team", "id"]}},
        "open": {"literal": True},
        "q": {"from_param": "state"},
    },
    "pick": {"field": "name", "equals_param": "state"},
    "merge": {"stateId": "id"},
}
LABELS = {
    "kind": "label_ids_delta",
    "add_when": "add",
    "remove_when": "remove",
    "lookup": "label_query",
    "from_preflight": {"prefix": "old", "path": ["labels"]},
}


def reference(param, get, **merge):
    return [
        {"kind": "hydrate_entity_ref_param", "param": param, "get": get, "merge": merge}
    ]


def once(on_exists, *identity, query="task_query"):
    step = {"kind": "existence_check", "query": query, "on_exists": on_exists}
    mapping = http("POST tasks", body=var("input"))
    return cap(
        "create",
        "Task",
        mapping,
        "title due:time room",
        preflight=[step],
        identity_key=list(identity),
    )


def patch(body, parameters="", **keys):
    return cap(
        "action", "Task", http("PATCH tasks/{id}", body=body), parameters, **keys
    )


CATALOG = {
    "entities": {
        "Task": entity("id:int title due:time rev team:Team"),
        "Team": entity("id uuid"),
        "State": entity("id name"),
        "Label": entity("id name"),
        "Cell": entity("x y z uuid", key_vars=["x", "y", "z"]),
    },
    "capabilities": {
        "task_get": cap("get", "Task", http("GET tasks/{id}")),
        "task_filed": cap("get", "Task", http("GET {room}/tasks/{id}"), "room!"),
        "task_query": cap("query", "Task", http("GET tasks?title"), "title"),
        "team_get": cap("get", "Team", http("GET teams/{id}")),
        "cell_get": cap("get", "Cell", http("GET cells/{x}/{y}/{z}")),
        "state_query": cap(
            "query",
            "State",
            http("GET states?team&open&q", pagination=PAGED),
            "team! open:bool q",
        ),
        "label_query": cap("query", "Label", http("GET labels")),
        "task_touch": patch(
            obj("old_rev", title=when("old_title", var("old_title"), const("?"))),
            preflight=[TARGET],
        ),
        "task_file": patch(
            obj("old_rev"),
            invoke_preflight={"hydrate_capability": "task_filed", "env_prefix": "old"},
        ),
        "task_hand": patch(
            obj("teamId"),
            "team:Team",
            preflight=reference("team", "team_get", teamId="uuid"),
        ),
        "task_place": patch(
            obj("cellId"),
            "cell:Cell^",
            preflight=reference("cell", "cell_get", cellId="uuid"),
            scope_aggregate_key_policy="omit_when_redundant",
        ),
        "task_move": patch(obj("stateId"), "state", preflight=[TARGET, PICK]),
        "task_label": patch(
            obj("labelIds"), "add:strs remove:strs", preflight=[TARGET, LABELS]
        ),
        "task_new": once("fail", "title"),
        "task_ensure": once("skip_write", "title", "due"),
        "task_blind": once("skip_write", "title", "room"),
    },
}
TASK = {"id": 7, "team": {"id": "t"}, "labels": {"nodes": rows("a", 2)}}
KNOWN = [
    {"id": id, "name": name}
    for id, name in [
        ("a", "bug"),
        ("2", "old"),
        ("c", "new"),
        ("d", "twin"),
        ("e", "twin"),
    ]
]


def state(id, name):
    return {"id": id, "name": name}


@pytest.mark.parametrize(
    "method, arguments, reads, body",
    [
        (
            "touch",
            {},
            {"/tasks/7": {"id": 7, "rev": "r"}},
            {"old_rev": "r", "title": "?"},
        ),
        (
            "touch",
            {},
            {"/tasks/7": {"id": 7, "rev": None, "title": "T"}},
            {"title": "T"},
        ),
        (
            "file",
            {"room": "attic"},
            {"/attic/tasks/7": {"id": 7, "rev": "r"}},
            {"old_rev": "r"},
        ),
        (
            "hand",
            {"team": "t"},
            {"/teams/t": {"id": "t", "uuid": "u"}},
            {"teamId": "u"},
        ),
        ("hand", {"team": None}, {}, {}),
        (
            "place",
            {"cell": {"x": "a/b", "y": "c", "z": "d"}},
            {"/cells/a%2Fb/c/d": {"x": "a/b", "uuid": "u"}},
            {"cellId": "u"},
        ),
        (
            "move",
            {"state": "5"},
            {
                "/tasks/7": TASK,
                "/states?team=t&open=true&q=5": {
                    "results": [state("x", "55")],
                    "next": "n",
                },
                "/states?team=t&open=true&q=5&after=n": [state("s", 5)],
            },
            {"stateId": "s"},
        ),
        ("move", {}, {"/tasks/7": TASK}, {}),
        (
            "label",
            {"add": ["new", "bug", "old"]},
            {"/tasks/7": TASK, "/labels": KNOWN},
            {"labelIds": ["a", 2, "c"]},
        ),
        (
            "label",
            {"remove": ["old", "unknown"]},
            {"/tasks/7": TASK, "/labels": KNOWN},
            {"labelIds": ["a"]},
        ),
        (
            "label",
            {"remove": ["bug", "old"]},
            {"/tasks/7": TASK, "/labels": KNOWN},
            {"labelIds": []},
        ),
        ("label", {"add": None}, {"/tasks/7": TASK}, {}),
    ],
)
def test_what_each_step_reads_and_binds(api, client, method, arguments, reads, body):
    api.reply(*reads.values(), b"")
    getattr(client.task, method)(7, **arguments)
    assert api.targets == [*(f"GET {target}" for target in reads), "PATCH /tasks/7"]
    assert api.body == body


@pytest.mark.parametrize(
    "method, arguments, replies, error, said",
    [
        ("touch", {}, [None], NotFound, "task_get"),
        ("touch", {}, [{"id": 7}], ArgumentError, "did not find `old_rev`"),
        ("hand", {"team": "t"}, [{"id": "t"}], DecodeError, "has no `uuid`"),
        ("move", {"state": "a"}, [{"id": 7}], DecodeError, "has no `team.id`"),
        (
            "move",
            {"state": "a"},
            [TASK, [state(1, "A")]],
            ArgumentError,
            "there are \\['A'\\]",
        ),
        ("move", {"state": "a"}, [TASK, [state(1, "a")] * 2], ArgumentError, "2 rows"),
        (
            "label",
            {"add": ["nope"]},
            [TASK, KNOWN],
            ArgumentError,
            "no row has the name",
        ),
        ("label", {"add": ["twin"]}, [TASK, KNOWN], ArgumentError, "2 rows"),
    ],
)
def test_a_failed_step_stops_the_write(
    api, client, method, arguments, replies, error, said
):
    api.reply(*replies)
    with pytest.raises(error, match=said):
        getattr(client.task, method)(7, **arguments)
    assert [request.method for request in api.requests] == ["GET"] * len(replies)


@pytest.mark.parametrize(
    "members",
    [{}, {"labels": None}, {"labels": {}}, {"labels": {"nodes": [{"id": None}]}}],
)
def test_labels_that_are_unknown_are_not_erased(api, client, members):
    api.reply({"id": 7} | members)
    with pytest.raises(DecodeError, match="labels"):
        client.task.label(7, add=["bug"])
    assert api.targets == ["GET /tasks/7"]


def test_an_existing_row_fails_a_write_but_a_loose_match_does_not(api, client):
    api.reply(
        [{"id": 1, "title": "Feed them"}], {"id": 2}, [{"id": 2, "title": "Feed"}]
    )
    assert client.task.new(title="Feed").id == 2
    with pytest.raises(ArgumentError, match="`title` already exists"):
        client.task.new(title="Feed")
    assert api.targets == [
        "GET /tasks?title=Feed",
        "POST /tasks",
        "GET /tasks?title=Feed",
    ]


def test_an_existing_row_stands_for_a_skipped_write(api, client, package):
    due = package.models.Task(id=0, due="2026-03-01T09:30:00Z").due
    there = {"id": 1, "title": "Feed", "due": "2026-03-01T10:30:00+01:00"}
    api.reply([there | {"id": 0, "due": None}, there])
    assert plasmkit.raw(client.task.ensure(title="Feed", due=due)) == there
    assert api.targets == ["GET /tasks?title=Feed"]


def test_with_no_identity_there_is_nothing_to_look_for(api, client):
    api.reply({"id": 2})
    assert (client.task.ensure(room="r").id, api.targets) == (2, ["POST /tasks"])


def test_a_write_is_not_skipped_on_an_identity_that_cannot_be_compared(api, client):
    api.reply([{"id": 1, "title": "Feed"}])
    with pytest.raises(CatalogError, match="neither takes nor gives `room`"):
        client.task.blind(title="Feed", room="attic")
    assert len(api.requests) == 1

"""Which values a mapping can read, and where they end up in the URL and headers."""

import pytest

from plasmkit import ApiError, ArgumentError
from tests.wire.spell import cap, const, entity, http, literal, obj, params, var, when

INPUT = var("input")
OPEN = {"type": "object", "fields": params("title"), "additional_fields": True}
ELSEWHERE = "http://127.0.0.2:9"
EXPRESSIONS = obj(
    tags={"type": "join", "sep": ",", "expr": var("tags")},
    q={"type": "format", "template": "{a} in:{b}", "vars": {k: var(k) for k in "ab"}},
    sort=when("sort", var("sort"), const("new")),
    deep=when({"type": "bool", "expr": var("deep")}, const(1), const(None)),
    one=when(
        {"type": "equals", "left": var("n"), "right": const(1)}, const("y"), const(None)
    ),
)

CATALOG = {
    "entities": {
        "Hive": entity("tag name"),
        "Keeper": entity("id:int"),
        "Yard": entity("plot town", key_vars=["town", "plot"]),
    },
    "capabilities": {
        "hive_get": cap("get", "Hive", http("GET hives/{tag}?expand"), "expand:bool"),
        "hive_query": cap(
            "query",
            "Hive",
            http("GET hives?filter&projection&where&$top"),
            "filter projection where:json $top:num",
        ),
        "hive_search": cap(
            "search",
            "Hive",
            http("GET search", query=EXPRESSIONS),
            "a! b tags:strs sort deep:bool n:json",
        ),
        "hive_update": cap(
            "update",
            "Hive",
            http("PATCH hives/{id}?dry", body=INPUT, headers=obj(If=var("etag"))),
            "tag! dry:bool etag name keeper:Keeper yard:Yard",
        ),
        "hive_ask": cap("action", "Hive", http("POST ask", body=INPUT), "input! n:int"),
        "hive_note": cap(
            "action",
            "Hive",
            http(
                "POST note",
                body=obj(
                    "text missing", list={"type": "array", "elements": [var("missing")]}
                ),
            ),
            "text missing",
        ),
        "hive_create": cap(
            "create",
            "Hive",
            http("POST {shelf}/hives", body=INPUT),
            "shelf!",
            input_schema={"input_type": OPEN},
        ),
        "hive_reset": cap(
            "action",
            "Hive",
            http("POST reset", body=when("input", INPUT, const({"all": True}))),
        ),
        "hive_move": cap(
            "action",
            "Hive",
            http("POST {hive_ref}/to/{town}/{plot}", body=INPUT),
            "to:Yard^ n:int",
            scope_aggregate_key_policy="omit_when_redundant",
        ),
        "hive_as": cap(
            "singleton",
            "Hive",
            http(
                "GET as", headers=obj(authorization=var("login"), Accept=const("a/b"))
            ),
            "login",
        ),
        "hive_up": cap("singleton", "Hive", http("GET ../v2/@me")),
        "hive_far": cap(
            "get",
            "Hive",
            {"method": "GET", "path": [literal(f"{ELSEWHERE}/api/"), var("id")]},
        ),
        "yard_get": cap("get", "Yard", http("GET yards/{town}/{plot}?id"), "id"),
    },
}


@pytest.fixture
def sent(api, client):
    """The target and the body's bytes of the one request that a call makes."""

    def send(call):
        api.reply([{"tag": "a", "plot": "p"}])
        result = call(client)
        if repr(result).startswith(("<Rows", "<AsyncRows")):
            result.all()
        [target] = api.targets
        return target, api.requests[0].content.decode()

    return send


def test_a_get_passes_on_its_optional_parameters(sent):
    target, _ = sent(lambda c: c.hive.get("a", expand=False))
    assert target == "GET /hives/a?expand=false"


def test_the_key_is_bound_as_id_and_under_its_field_name(api, client):
    api.reply({"tag": "a"}, {"tag": "a"})
    client.hive.update(client.hive.get("a"))
    assert api.targets == ["GET /hives/a", "PATCH /hives/a"]


def test_a_compound_key_never_overwrites_id(sent):
    target, _ = sent(lambda c: c.yard.get(town="t", plot="p", id="mine"))
    assert target == "GET /yards/t/p?id=mine"


def test_input_leaves_out_the_key_the_query_and_the_headers(api, sent):
    request = sent(lambda c: c.hive.update("a", name="n", dry=True, etag="e"))
    assert request == ("PATCH /hives/a?dry=true", '{"name":"n"}')
    assert api.requests[0].headers["if"] == "e"


def test_input_with_nothing_in_it_is_an_empty_object(sent):
    assert sent(lambda c: c.hive.update("a")) == ("PATCH /hives/a", "{}")


def test_a_scalar_named_input_is_a_member_of_the_body(sent):
    assert sent(lambda c: c.hive.ask(input="why", n=2))[1] == '{"input":"why","n":2}'


def test_an_omitted_filter_sends_nothing_in_its_place(sent):
    assert sent(lambda c: c.hive.query()) == ("GET /hives", "")


def test_an_omitted_optional_drops_its_key_without_a_guard(sent):
    assert sent(lambda c: c.hive.note(text="t"))[1] == '{"text":"t","list":[null]}'


@pytest.mark.parametrize(
    "text", [r"C:\new\table \u0041", "$", " tomorrow ", "1700000000"]
)
def test_text_is_sent_as_it_was_given(api, sent, text):
    sent(lambda c: c.hive.note(text=text))
    assert api.body["text"] == text


@pytest.mark.parametrize(
    "arguments, body",
    [
        ({"keeper": 7}, '{"keeper":7}'),
        ({"keeper": "7"}, '{"keeper":7}'),
        ({"keeper": "me"}, '{"keeper":"me"}'),
        ({"yard": "t/7"}, '{"yard":"7"}'),
    ],
)
def test_a_reference_has_its_targets_id_type(sent, arguments, body):
    assert sent(lambda c: c.hive.update("a", **arguments))[1] == body


def test_a_redundant_scope_is_spread_and_then_left_out(sent):
    request = sent(lambda c: c.hive.move("a", to={"full_name": "t/p"}, n=1))
    assert request == ("POST /a/to/t/p", '{"n":1}')


@pytest.mark.parametrize(
    "arguments, body",
    [
        (
            {"input": {"z": None, "a": [1]}, "title": "t"},
            '{"title":"t","z":null,"a":[1]}',
        ),
        ({"input": {"shelf": "s"}}, '{"shelf":"s"}'),
        ({"input": None}, "{}"),
    ],
)
def test_an_open_inputs_members_come_last(sent, arguments, body):
    assert sent(lambda c: c.hive.create(shelf="s", **arguments))[1] == body


@pytest.mark.parametrize(
    "input, said",
    [
        ({"title": "t"}, "repeats the argument `title`"),
        ({"shelf": "other"}, "repeats the argument `shelf`"),
        (["a"], "expected a mapping"),
    ],
)
def test_an_open_input_may_not_contradict_an_argument(api, client, input, said):
    with pytest.raises(ArgumentError, match=said):
        client.hive.create(shelf="s", input=input)
    assert api.requests == []


@pytest.mark.parametrize("input, body", [({}, '{"all":true}'), ({"a": 0}, '{"a":0}')])
def test_an_empty_input_does_not_exist(sent, input, body):
    assert sent(lambda c: c.hive.reset(input=input))[1] == body


@pytest.mark.parametrize(
    "arguments, query",
    [
        (
            {"filter": "a+b=c&d/é ~!*'()._-"},
            "filter=a%2Bb%3Dc%26d%2F%C3%A9+%7E%21*%27%28%29._-",
        ),
        ({"filter": "%41"}, "filter=%2541"),
        ({"filter": ""}, "filter="),
        ({"top": 1e21}, "%24top=1000000000000000000000"),
        ({"where": {"a": [1, None]}}, "where=%7B%22a%22%3A%5B1%2Cnull%5D%7D"),
        ({"where": [0, False, None, {}]}, "where=0&where=false&where=%7B%7D"),
        ({"top": 0.5, "filter": "f"}, "filter=f&%24top=0.5"),
    ],
)
def test_the_query_is_encoded_as_a_form_is(api, sent, arguments, query):
    sent(lambda c: c.hive.query(**arguments))
    assert api.requests[0].url.raw_path == f"/v1/hives?{query}".encode()


@pytest.mark.parametrize(
    "arguments, query",
    [
        ({}, {"sort": "new"}),
        ({"sort": "old", "tags": ["x", "y"]}, {"sort": "old", "tags": "x,y"}),
        ({"sort": None, "deep": True, "n": 1}, {"deep": "1", "one": "y"}),
        ({"deep": False, "n": True}, {"sort": "new"}),
    ],
)
def test_expressions(api, sent, arguments, query):
    sent(lambda c: c.hive.search(a="{b}", b="%", **arguments))
    assert dict(api.requests[0].url.params) == {"q": "{b} in:%"} | query


def test_a_format_needs_every_value(api, client):
    with pytest.raises(ArgumentError, match="`b` needs a value"):
        client.hive.search(a="x").all()
    assert api.requests == []


@pytest.mark.parametrize(
    "login, header", [("Basic mine", "Basic mine"), (" ", "Bearer sesame-123")]
)
def test_a_mappings_header_replaces_the_credential_unless_blank(
    api, sent, login, header
):
    sent(lambda c: c.hive.as_(login=login))
    headers = api.requests[0].headers
    assert headers.get_list("authorization") == [header]
    assert headers.get_list("accept") == ["a/b"]


def test_a_credential_that_the_mapping_sends_is_masked_in_errors(api, client):
    api.reply({"message": "who is open-sesame?"}, status=401)
    with pytest.raises(ApiError, match="who is") as caught:
        client.hive.as_(login="Token open-sesame")
    assert "open-sesame" not in f"{caught.value} {caught.value.body}"


def test_literals_go_verbatim_and_may_step_up(sent):
    assert sent(lambda c: c.hive.up())[0] == "GET http://127.0.0.1:9/v2/@me"


def test_a_literal_may_name_another_host_which_gets_no_credential(api):
    api.reply({"tag": "a/b"})
    api.client(headers={"X-Key": "private"}).hive.far("a/b")
    assert api.targets == [f"GET {ELSEWHERE}/api/a%2Fb"]
    assert {"authorization", "x-key"}.isdisjoint(api.requests[0].headers)

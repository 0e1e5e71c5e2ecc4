"""Credentials, parameters and bodies, as they go out."""

import pytest

import plasmkit
from tests.openapi.documents import (
    FILE,
    INT,
    TEXT,
    array,
    content,
    document,
    obj,
    op,
    query,
)


def key(place, name, **keys):
    return {"type": "apiKey", "in": place, "name": name, **keys}


def secured(scheme):
    components = {"securitySchemes": {"only": scheme}}
    return document({"PUT /gate": op()}, components=components, security=[{"only": []}])


@pytest.mark.parametrize(
    "scheme, header, value",
    [
        ({"type": "http", "scheme": "Bearer"}, "authorization", "Bearer a:b"),
        ({"type": "oauth2", "flows": {"implicit": {}}}, "authorization", "Bearer a:b"),
        ({"type": "http", "scheme": "basic"}, "authorization", "Basic YTpi"),
        (key("header", "X-Key"), "x-key", "a:b"),
        (key("cookie", "sid"), "cookie", "sid=a:b"),
        (
            key("header", "Authorization", description='Prefixed with "Token".'),
            "authorization",
            "Token a:b",
        ),
    ],
)
def test_the_secret_goes_where_the_scheme_says(
    imported, monkeypatch, scheme, header, value
):
    api = imported(secured(scheme))
    with pytest.raises(plasmkit.CredentialsError, match="PLASM_ORCHARD_TOKEN"):
        api.client().gate.set()
    monkeypatch.setenv("PLASM_ORCHARD_TOKEN", "a:b")
    api.client().gate.set()
    assert api.requests[0].headers[header] == value


def test_a_key_in_the_query_is_not_an_argument_too(imported):
    source = secured(key("query", "key"))
    source["paths"]["/gate"]["put"]["parameters"] = [query("key", required=True)]
    api = imported(source)
    api.client(token="s").gate.set()
    assert api.sent == ["PUT /gate?key=s"]


def test_client_credentials(imported):
    flows = {"clientCredentials": {"tokenUrl": "/oauth/token"}}
    api = imported(secured({"type": "oauth2", "flows": flows}))
    api.client({"access_token": "t"}, client_id="i", client_secret="s").gate.set()
    assert api.sent == ["POST /oauth/token", "PUT /gate"]
    assert api.requests[1].headers["authorization"] == "Bearer t"


def test_a_second_credential_is_reported(imported):
    schemes = {"a": key("header", "X-A"), "b": key("header", "X-B")}
    source = document(
        {"PUT /gate": op()},
        components={"securitySchemes": schemes},
        security=[{"a": [], "b": []}],
    )
    assert "ask for `b`" in imported(source).warnings


def test_parameters_of_every_place_and_style(imported):
    node = op(
        None,
        query("filter", obj(a=INT), style="deepObject", explode=True),
        query("range", obj(low=INT)),
        query("version", TEXT | {"default": "2"}, required=True),
        query("mode", TEXT | {"enum": ["fast"]}, required=True),
        {"name": "X-Tags", "in": "header", "schema": array(TEXT)},
        {"name": "theme", "in": "cookie", "schema": TEXT},
    )
    api = imported(document({"PUT /v{major}/gate/{+rest}?fixed=1#Open": node}))
    client = api.client()
    client.gate.set(
        major="1",
        rest="a/b c",
        filter={"a": 1},
        range={"low": 2},
        x_tags=["x", "y"],
        cookie="theme=dark",
    )
    assert api.sent == [
        "PUT /v1/gate/a/b%20c?fixed=1&filter%5Ba%5D=1&low=2&version=2&mode=fast"
    ]
    headers = api.requests[0].headers
    assert (headers["x-tags"], headers["cookie"]) == ("x,y", "theme=dark")


FORM, MULTIPART = "application/x-www-form-urlencoded", "multipart/form-data"
PHOTO = plasmkit.Attachment(b"JPG", "image/jpeg", "a.jpg")


@pytest.mark.parametrize(
    "body, arguments, type, sent",
    [
        (content(array(INT)), {"input": [1]}, "application/json", b"[1]"),
        (content(TEXT), {"body": "x"}, "application/json", b'"x"'),
        (content({}), {"input": {"a": 1}}, "application/json", b'{"a":1}'),
        (
            content(obj(a=INT) | {"additionalProperties": True}),
            {"a": 1, "input": {"b": 2}},
            "application/json",
            b'{"a":1,"b":2}',
        ),
        (
            content(obj("a", a=INT | {"nullable": True}, input=TEXT, **{"b-c": INT})),
            {"a": None, "input": "i", "b_c": 2},
            "application/json",
            b'{"a":null,"input":"i","b-c":2}',
        ),
        (
            content(obj(a=INT), "application/merge-patch+json"),
            {"a": 1},
            "application/merge-patch+json",
            b'{"a":1}',
        ),
        (content(obj(a=array(INT)), FORM), {"a": [1, 2]}, FORM, b"a=1&a=2"),
        (content(TEXT, "text/csv"), {"body": "a,b"}, "text/csv", b"a,b"),
        (
            content(obj(photos=array(FILE)), MULTIPART),
            {"photos": [PHOTO, PHOTO]},
            MULTIPART,
            b'name="photos"; filename="a.jpg"',
        ),
    ],
)
def test_bodies(imported, body, arguments, type, sent):
    api = imported(document({"PUT /gate": op(body=body)}))
    api.client().gate.set(**arguments)
    [request] = api.requests
    assert request.headers["content-type"].partition(";")[0] == type
    assert sent in request.content if type == MULTIPART else sent == request.content


def test_a_servers_variables_take_their_defaults(imported):
    variables = {"port": {"default": 9}, "stage": {"enum": ["v2", "v1"]}}
    servers = [{"url": "http://127.0.0.1:{port}/{stage}/", "variables": variables}]
    api = imported(document({"PUT /gate": op()}, servers=servers))
    assert api.domain["http_backend"] == "http://127.0.0.1:9/v2"


def test_two_ways_to_a_bearer_token_are_one_credential(imported):
    schemes = {"Implicit": {"type": "oauth2"}, "Code": {"type": "oauth2"}}
    operations = {"GET /bees": op(security=[{"Implicit": [], "Code": []}])}
    api = imported(document(operations, components={"securitySchemes": schemes}))
    assert api.warnings == ""

"""What an API keeps in base64 is text in the tools, and stays base64 in a client."""

import base64
import json
import re
from pathlib import Path

import httpx2
import pytest

from plasmkit.cli import main
from plasmkit.lang.compiler import compile_program
from plasmkit.lang.scope import Scope
from plasmkit.tools import Toolbox, programs
from tests.support.generate import compile_catalog
from tests.support.state import migrated

GITEA = Path(__file__).parents[2] / "catalogs" / "gitea"
TOKEN = "sesame-0123456789"


def encoded(data):
    return base64.b64encode(data.encode() if isinstance(data, str) else data).decode()


@pytest.fixture(scope="module")
def catalog(tmp_path_factory):
    folder = tmp_path_factory.mktemp("base64")
    content = {"type": "string", "format": "byte", "pattern": "^[A-Za-z0-9+/=]*$"}
    part = {"type": "object", "properties": {"data": content}}
    members = {"content": content, "parts": {"type": "array", "items": part}}
    document = {"$ref": "#/components/schemas/Document"}

    def body(schema):
        return {"content": {"application/json": {"schema": schema}}}

    def gives(schema):
        return {"responses": {"200": {"description": "It.", **body(schema)}}}

    key = {"name": "id", "in": "path", "required": True, "schema": {"type": "string"}}
    takes = {"requestBody": body({"type": "object", "properties": members})}
    fields = {"id": {"type": "string"}, **members}
    description = {
        "openapi": "3.0.3",
        "info": {"title": "Documents", "version": "1"},
        "servers": [{"url": "http://127.0.0.1:9"}],
        "paths": {
            "/documents": {
                "get": gives({"type": "array", "items": document}),
                "post": takes | gives(document),
            },
            "/documents/{id}": {"get": {"parameters": [key]} | gives(document)},
        },
        "components": {
            "schemas": {"Document": {"type": "object", "properties": fields}}
        },
    }
    (folder / "api.json").write_text(json.dumps(description))
    assert main(["import", str(folder / "api.json"), "--out", str(folder / "api")]) == 0
    return folder / "api"


class Session:
    def __init__(self, catalog, entity, state):
        self.reply, self.written = {}, []
        http = httpx2.Client(transport=httpx2.MockTransport(self._answer))
        options = {
            "token": TOKEN,
            "http_client": http,
            "base_url": "http://127.0.0.1:9",
        }
        self.box = Toolbox(
            catalog, state=migrated(state), options={catalog.name: options}
        )
        seeds = [{"api": catalog.name, "entity": entity}]
        opened = self.box.call("plasm_context", {"intent": "edit", "seeds": seeds})
        self.taught = opened.text
        self._session = {"logical_session_ref": opened.facts["logical_session_ref"]}

    def do(self, program):
        planned = self.box.call("plasm", self._session | {"program": program})
        assert not planned.is_error, planned.text
        return self.run(planned.facts["plan_commit_ref"])

    def run(self, ref):
        result = self.box.call("plasm_run", self._session | {"run_ref": ref})
        assert not result.is_error, result.text
        return result.text

    def _answer(self, request):
        if request.method != "GET":
            self.written.append(json.loads(request.content))
            return httpx2.Response(200, json={"id": "new", "content": {"path": "a"}})
        return httpx2.Response(200, json=self.reply)


@pytest.fixture
def tools(catalog, tmp_path):
    session = Session(catalog, "Document", tmp_path)
    with session.box:
        yield session


def test_fields_are_taught_shown_and_tested_as_text(tools):
    assert "base64" not in tools.taught
    tools.reply = [
        {"id": "a", "content": encoded("café"), "parts": [{"data": encoded("inner")}]},
        {"id": "b", "content": encoded("tea")},
    ]
    text = tools.do('Document.filter{content~"afé"}[content,parts]')
    assert "café" in text and "inner" in text and "tea" not in text
    assert "tea" in tools.do('Document.filter{content="tea"}[content]')


def test_a_write_for_each_row_sees_text_and_keeps_bytes(tools):
    files = [b"caf\xe9", "café".encode(), b"tea"]
    tools.reply = [{"id": str(n), "content": encoded(f)} for n, f in enumerate(files)]
    tools.do(
        'Document.filter{content~*"CAF"} => Document.create(content="${_.content}!")'
    )
    assert tools.written == [{"content": encoded(f + b"!")} for f in files[:2]]


def test_a_formula_sees_text(tools):
    tools.reply = {"id": "a", "content": encoded(b"\xe9 = 30\n")}
    tools.do('Document("a") => Document.create(content=replace(_.content, "3", "6"))')
    assert tools.written == [{"content": encoded(b"\xe9 = 60\n")}]


def test_later_pages_are_text_too(tools):
    tools.reply = [{"id": str(n), "content": encoded(f"text {n}.")} for n in range(60)]
    handle = re.findall(r"pg\d+", tools.do("Document.page_size(30)[content]"))[-1]
    assert "text 59." in tools.run(handle)


def test_text_is_encoded_once_however_it_looks(tools):
    tools.do('Document.create(content="TODO", parts=[{data="é = 1"}])')
    assert tools.written == [
        {"content": "VE9ETw==", "parts": [{"data": encoded("é = 1")}]}
    ]


@pytest.mark.parametrize(
    "data", [b"\x89PNG\r\n\x00\xff\xed\xa0\x80", b"", b"\xef\xbb\xbfVE9ETw==\n"]
)
def test_any_bytes_are_copied_unharmed(tools, data):
    tools.reply = {"id": "a", "content": encoded(data)}
    tools.reply["parts"] = [{"data": encoded(data)}]
    tools.do('d = Document("a")\nDocument.create(content=d.content, parts=d.parts)')
    assert tools.written == [{k: v for k, v in tools.reply.items() if k != "id"}]


def test_bytes_that_are_not_text_are_shown_as_such(tools):
    tools.reply = {"id": "a", "content": encoded(b"\x89PNG" + b"\xff" * 996)}
    text = tools.do('Document("a")[content]')
    assert "(1000 bytes, not UTF-8 text)" in text and len(text.encode()) < 600


def test_a_secret_in_decoded_text_is_masked(tools):
    tools.reply = {"id": "a", "content": encoded(f"k={TOKEN};")}
    text = tools.do('Document("a")[content]')
    assert "k=" in text and TOKEN not in text


def test_a_plan_without_marks_keeps_base64(tools, monkeypatch):
    """As the last release stored them."""
    monkeypatch.setattr(programs, "mark_as_text", lambda plan: plan)
    tools.do('Document.create(content="VE9ETw==")')
    assert tools.written == [{"content": "VE9ETw=="}]


def test_other_programs_keep_base64(catalog):
    scope = Scope([compile_catalog(catalog)])
    plan = compile_program('Document.create(content="VE9ETw==")', scope)
    assert "as_text" not in plan["nodes"][0]


@pytest.mark.parametrize("rest", ["# é\r\n\n".encode(), b"# \xe9 \n", b"end"])
def test_a_template_changes_one_line_and_keeps_the_rest(tmp_path, rest):
    tools = Session(GITEA, "Content", tmp_path)
    file = {"path": "a", "sha": "1", "content": encoded(b" timeout = 30\n" + rest)}
    tools.reply = {"file_contents": file}
    with tools.box:
        tools.do(
            'f = Content(owner="o", repo="r", ref="main", path="a")\n'
            "new = f[content] <<T\n"
            '{{ f.content | replace("= 30", "= 60") }}\n'
            "T\n"
            'f.update(content=new.content, sha=f.sha, message="m")'
        )
    assert tools.written[0]["content"] == encoded(b" timeout = 60\n" + rest)

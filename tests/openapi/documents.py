"""Small documents written as Python values, and clients of them that record requests."""

import json
import re

import httpx2
import yaml

from tests.support.generate import generate_from
from tests.support.project import Project

BASE = "http://127.0.0.1:9"
TEXT, INT, FLAG = {"type": "string"}, {"type": "integer"}, {"type": "boolean"}
FILE = {"type": "string", "format": "binary"}


def obj(*required, **properties):
    schema = {"type": "object", "properties": properties}
    return schema | ({"required": list(required)} if required else {})


def array(items):
    return {"type": "array", "items": items}


def ref(name):
    return {"$ref": f"#/components/schemas/{name}"}


def query(name, schema=TEXT, **keys):
    return {"name": name, "in": "query", "schema": schema, **keys}


def content(schema, type="application/json"):
    return {"content": {type: {"schema": schema}}}


def op(reply=None, *parameters, body=None, **keys):
    """A schema stands for JSON content of that schema."""

    def whole(given):
        return given if "content" in given else content(given)

    success = {"description": "Done."} | ({} if reply is None else whole(reply))
    node = {"responses": {"200": success}, "parameters": list(parameters), **keys}
    needed = {} if body is None else {"required": True} | whole(body)
    return node | ({"requestBody": needed} if needed else {})


def answering(replies, *parameters, **keys):
    """An operation with these replies by status. None is a reply with no body."""

    def reply(given):
        whole = given if given is None or "content" in given else content(given)
        return {"description": "A reply."} | (whole or {})

    responses = {str(status): reply(each) for status, each in replies.items()}
    return op(None, *parameters, **keys) | {"responses": responses}


def offering(**schemas):
    """Content in several media types, such as `text_csv=TEXT`."""
    types = {name.replace("_", "/", 1): each for name, each in schemas.items()}
    return {"content": {type: {"schema": each} for type, each in types.items()}}


def document(operations, schemas=None, **keys):
    """`operations` is keyed like `GET /things/{id}`."""
    paths = {}
    for label, node in operations.items():
        method, path = label.split(" ", 1)
        paths.setdefault(path, {})[method.lower()] = node
    components = {"schemas": schemas or {}} | keys.pop("components", {})
    return {
        "openapi": "3.0.3",
        "info": {"title": "Orchard", "version": "1"},
        "servers": [{"url": BASE}],
        "paths": paths,
        "components": components,
        **keys,
    }


class Imported:
    """A document that went through `plasmkit import`. `replies` are given in turn."""

    def __init__(self, folder, source, *options):
        self.project = Project(folder)
        text = source if isinstance(source, str) else json.dumps(source)
        if not re.match("https?://", text):
            (folder / "api.yaml").write_text(text, encoding="utf-8")
            text = "api.yaml"
        run = self.project.run("import", text, "--out", "orchard", "--json", *options)
        assert run.status == 0, run.err
        self.report = json.loads(run.out)
        self.warnings = "\n".join(self.report["warnings"])
        assert self.project.run("check", "orchard", "--json").out.strip() == "[]"
        self.lost = [f"{e['kind']} {e['name']}" for e in self.report["lost"]]
        self.folder = folder / "orchard"
        self.text = (self.folder / "domain.yaml").read_text("utf-8")
        self.domain = yaml.load(self.text, yaml.CSafeLoader)
        self.mappings = yaml.load(
            (self.folder / "mappings.yaml").read_bytes(), yaml.CSafeLoader
        )
        self.replies, self.requests = [], []

    @property
    def names(self):
        """Each capability's name, by its route."""
        return {each["x-route"]: name for name, each in self.mappings.items()}

    def client(self, *replies, **options):
        self.replies = list(replies)
        self.package = generate_from(self.project.root, self.folder, use_black=False)
        self.models = self.package.models
        http = httpx2.Client(transport=httpx2.MockTransport(self._answer))
        return self.package.Client(http_client=http, max_retries=0, **options)

    def _answer(self, request):
        self.requests.append(request)
        reply = self.replies.pop(0) if self.replies else {"id": 1}
        is_whole = isinstance(reply, httpx2.Response)
        return reply if is_whole else httpx2.Response(200, json=reply)

    @property
    def sent(self):
        return [f"{r.method} {r.url.raw_path.decode()}" for r in self.requests]

    @property
    def body(self):
        return json.loads(self.requests[-1].content)

"""Small catalogs written as Python values, and a stand-in API."""

import json
from pathlib import Path

import httpx2
import yaml

from tests.support.generate import compile_catalog, generate, write_catalog

ROOT = Path(__file__).resolve().parents[2]
BASE_URL = "http://127.0.0.1:9"
VALUES = {
    "text": {"type": "string", "string_semantics": "short"},
    "int": {"type": "integer"},
    "float": {"type": "number"},
    "bool": {"type": "boolean"},
    "day": {"type": "date", "value_format": "iso8601_date"},
    "time": {"type": "date", "value_format": "rfc3339"},
    "json": {"type": "json"},
    "texts": {"type": "array", "items": {"value_ref": "text"}},
}


class _QuotingDumper(yaml.CSafeDumper):
    """Quotes all text, since PyYAML leaves some bare that a catalog reads as a number."""


_QuotingDumper.add_representer(
    str,
    lambda dumper, text: dumper.represent_scalar("tag:yaml.org,2002:str", text, '"'),
)


def _typed(spec):
    """A field or parameter, given whole or as the name of its value."""
    return {"value_ref": spec} if isinstance(spec, str) else spec


class Catalog:
    """Builds a catalog in which each capability has a path of its own."""

    def __init__(self, **values):
        self.domain = {
            "version": 1,
            "http_backend": BASE_URL,
            "values": VALUES | values,
            "entities": {},
            "capabilities": {},
        }
        self.mappings = {}

    def entity(self, name, fields=(), **keys):
        fields = {"id": "int"} | dict(fields)
        self.domain["entities"][name] = {
            "id_field": "id",
            "fields": {field: _typed(spec) for field, spec in fields.items()},
            **keys,
        }
        self.domain["values"][f"{name}_ref"] = {"type": "entity_ref", "target": name}
        return self

    def capability(self, name, kind, entity, parameters=(), **keys):
        """Reads send their arguments in the query, and writes in a JSON body."""
        parameters = dict(parameters)
        self.domain["capabilities"][name] = {
            "kind": kind,
            "entity": entity,
            "parameters": [{"name": n, **_typed(p)} for n, p in parameters.items()],
            **keys,
        }
        path = [{"type": "literal", "value": f"c{len(self.mappings)}"}]
        if kind in ("get", "update", "delete"):
            parts = self.domain["entities"][entity].get("key_vars", ["id"])
            path += [{"type": "var", "name": part} for part in parts]
        pairs = [[each, {"type": "var", "name": each}] for each in parameters]
        self.mappings[name] = {"path": path} | (
            {"method": "GET", "query": {"type": "object", "fields": pairs}}
            if kind in ("get", "singleton", "query", "search")
            else {"method": "POST", "body": {"type": "var", "name": "input"}}
        )
        return self

    def texts(self):
        return [
            yaml.dump(file, Dumper=_QuotingDumper, sort_keys=False)
            for file in (self.domain, self.mappings)
        ]

    def compile(self, tmp_path):
        return compile_catalog(write_catalog(tmp_path, *self.texts()))

    def generate(self, tmp_path):
        return generate(tmp_path, *self.texts())


class Api:
    """Answers every request with `reply`, and keeps the last one."""

    def __init__(self, reply=None):
        self.reply = {"id": 1} if reply is None else reply
        self.request = None

    def _answer(self, request):
        self.request = request
        return httpx2.Response(200, json=self.reply)

    def client(self, package):
        http = httpx2.Client(transport=httpx2.MockTransport(self._answer))
        return package.Client(http_client=http, base_url=BASE_URL)

    def async_client(self, package):
        http = httpx2.AsyncClient(transport=httpx2.MockTransport(self._answer))
        return package.AsyncClient(http_client=http, base_url=BASE_URL)

    @property
    def body(self):
        return json.loads(self.request.content)

    @property
    def query(self):
        return dict(self.request.url.params)

"""Holds an imported client, and its fake, to replies made from the document alone.

The samples and the scoring are those of `conformance/fidelity.py` in the test data.
"""

import importlib.util
import itertools
import sys
from types import SimpleNamespace
from urllib.parse import unquote

import plasmkit
from plasmkit.emit.resource_names import list_methods
from plasmkit.ir.operations import route as route_of
from plasmkit.testing import FakeApi
from plasmkit.values.documents import dig
from tests.openapi.real import METHODS, assert_in_manual


def _load(file):
    spec = importlib.util.spec_from_file_location(file.stem, file)
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    return module


def _mend(node):
    """Rewrites the forms for which the judge would make a wrong sample.

    It does not percent-decode a pointer, lets an `allOf` overrule the `enum` beside it, and
    sends an upload with no part.
    """
    if isinstance(node, dict):
        if isinstance(node.get("$ref"), tuple):
            node["$ref"] = node["$ref"][0], unquote(node["$ref"][1])
        if isinstance(node.get("enum"), list):
            node.pop("allOf", None)
        form = node.get("multipart/form-data", {}).get("schema", {})
        form.setdefault("required", [*form.get("properties", ())][:1])
    if isinstance(node, dict | list):
        for each in node.values() if isinstance(node, dict) else node:
            _mend(each)


class Fidelity:
    """`real` is the import of a document. Faults are given by route."""

    def __init__(self, shared, real):
        sys.modules["support"] = support = _load(shared / "conformance/support.py")
        self._judge = judge = _load(shared / "conformance/fidelity.py")
        del sys.modules["support"]
        self._real, self._file = real, real.file.resolve()
        # The client that was built already stands in for the one that it would build.
        self._api = api = support.Api.__new__(support.Api)
        api.package, api.sent = real.package, []
        api.methods = {judge.blank(m["route"]): m for m in list_methods(real.catalog)}
        judge.Api = SimpleNamespace(imported=lambda *_: api)
        capabilities = real.catalog["capabilities"].values()
        self._capabilities = {judge.blank(route_of(c)): c for c in capabilities}
        document, self._operations = judge.load(self._file), {}
        _mend(document)
        for (path, item), verb in itertools.product(document["paths"].items(), METHODS):
            if operation := (item := judge.follow(item)).get(verb):
                if "swagger" in document:
                    self._as_openapi_3(item, operation)
                self._operations[f"{verb.upper()} {path}"] = item, operation
        assert len(self._operations) == len(real.catalog["capabilities"])

    def _as_openapi_3(self, item, operation):
        """Adds what the judge reads: schemas of parameters, a body, and media types."""
        form, follow = {"properties": {}, "required": []}, self._judge.follow
        declared = item.get("parameters", []) + operation.get("parameters", [])
        for each in map(follow, declared):
            file = {"type": "string", "format": "binary"}
            each.setdefault("schema", file if each.get("type") == "file" else {**each})
            if each["in"] == "formData":
                form["properties"][each["name"]] = each["schema"]
                form["required"] += [each["name"]]
            if each["in"] in ("body", "formData"):
                schema = each["schema"] if each["in"] == "body" else form
                content = {"application/json": {"schema": schema}}
                operation["requestBody"] = {"required": True, "content": content}
        for reply in map(follow, operation["responses"].values()):
            is_json = "json" in str(operation.get("produces", "json"))
            if is_json and reply.get("schema", {}).get("type", "") != "file":
                reply["content"] = {
                    "application/json": {"schema": reply.get("schema", {})}
                }

    def outcomes(self):
        """The faults of each operation that has a schema for a JSON reply."""
        return self._judge.measure(self._file, None)

    def assert_faithful(self):
        outcomes, report = self.outcomes(), self._real.report
        faults = {route: found for route, found in outcomes.items() if found}
        assert len(faults) <= 0.01 * len(outcomes), faults
        faithful = f"{len(outcomes) - len(faults)}/{len(outcomes)}"
        cells = f"| {report['operations']} | {faithful} | {len(report['lost'])} |"
        assert_in_manual(self._real, cells)

    def fake_faults(self):
        """Each method is called twice: as the fake is, and with the document's rows set."""
        fake, faults = FakeApi(self._api.package), {}
        client = self._api.package.Client(http_client=fake.http_client(), strict=True)
        for route in self._operations:
            try:
                self._call(client, route)
                self._set_rows(fake, client, route)
            except Exception as error:
                faults[route] = f"{type(error).__name__}: {error}"
            fake.reset()
        return faults

    def _call(self, client, route):
        method, refusals = self._api.methods[self._judge.blank(route)], []
        for path, given in self._judge.requests(
            method, route, *self._operations[route]
        ):
            given["query"].pop("page", None)  # The sample would lie past the last one.
            try:
                result = self._api.call(client, route, *path, **given)
            except (plasmkit.ArgumentError, AttributeError) as error:
                # A sample may break a rule, or be text where an example has members.
                refusals.append(error)
                continue
            if isinstance(result, plasmkit.Rows | plasmkit.Stream):
                assert (result := list(result)), "no rows"
            return result.read() if isinstance(result, plasmkit.Download) else result
        raise refusals[0]

    def _set_rows(self, fake, client, route):
        judge, capability = self._judge, self._capabilities[self._judge.blank(route)]
        reply = next((r for r in capability["replies"] if r["kind"] != "empty"), None)
        declared = next(judge.replies(self._operations[route][1]), None)
        if not (declared and reply and reply["kind"] in ("rows", "json")):
            return
        value = dig(judge.Sample(declared[2], 0).value, reply["path"])
        many = isinstance(value, list) and capability["result"]["many"]
        fake.set_rows(capability["name"], value if many else [value])
        # A get would have to be asked for the sample's own key.
        if capability["kind"] != "get":
            self._call(client, route)

"""The readers of the type graph agree with each other, and with the `jsonschema` library.

Each seed invents one type. The argument check, the decoder, `FakeApi`, `diff` and programs
all meet it through a generated client.
"""

import json
from datetime import date

import httpx2
import pydantic
import pytest

import plasmkit
from plasmkit.reports.diff.compare import compare
from plasmkit.testing import FakeApi
from tests.json_schema.invented import Inventor, judge
from tests.support.generate import (
    compile_catalog,
    import_package,
    write_catalog,
    write_package,
)

SEEDS = [*range(40), 81, 124, 212, 265, 271]  # The last ones each found a fault.
MAPPINGS = """
box_get: {method: GET, path: [{type: literal, value: boxes}, {type: var, name: id}]}
box_create: {method: POST, path: [{type: literal, value: boxes}], body: {type: var, name: input}}
"""


def compiled(folder, schema, shared):
    content = {"value_ref": "content", "required": True}
    domain = {
        "http_backend": "http://127.0.0.1:9",
        "x-schemas": shared,
        "values": {
            "text": {"type": "string"},
            "content": {"type": "json", "x-schema": schema},
        },
        "entities": {
            "Box": {"fields": {"id": {"value_ref": "text"}, "content": content}}
        },
        "capabilities": {
            "box_get": {"kind": "get", "entity": "Box"},
            "box_create": {
                "kind": "create",
                "entity": "Box",
                "parameters": [{"name": "content", **content}],
            },
        },
    }
    return compile_catalog(write_catalog(folder, json.dumps(domain), MAPPINGS))


class Trial:
    """A client of one invented type, and values that the library has judged."""

    def __init__(self, seed, folder):
        self.inventor = inventor = Inventor(seed)
        self.schema, self.shared = inventor.schema(), inventor.shared
        values = {repr(v): v for v in (inventor.value(self.schema) for _ in range(60))}
        values.pop(
            "None", None
        )  # The catalog, not the schema, lets an argument be null.
        self.fits, self.good, self.bad = judge(self.schema, self.shared), [], []
        for value in values.values():
            (self.good if self.fits(value) else self.bad).append(value)
        self.catalog = compiled(folder, self.schema, self.shared)
        self.package = import_package(
            write_package(folder, self.catalog, use_black=False)
        )
        self.sent, self.content = [], None
        http = httpx2.Client(transport=httpx2.MockTransport(self._answer))
        self.client = self.package.Client(http_client=http)

    def __repr__(self):
        return json.dumps([self.schema, self.shared])

    def sends(self, value):
        """What is sent for an argument. None if it is refused."""
        try:
            self.client.box.create(content=value)
        except plasmkit.ArgumentError:
            return None
        return json.loads(self.sent[-1].content)["content"]

    def _answer(self, request):
        self.sent.append(request)
        return httpx2.Response(200, json={"id": "a", "content": self.content})


@pytest.fixture(scope="module", params=SEEDS)
def trial(request, tmp_path_factory):
    return Trial(request.param, tmp_path_factory.mktemp("trial"))


def as_json(value):
    """The JSON that a method's value stands for."""
    if isinstance(value, plasmkit.Unknown):
        return value.value
    if isinstance(value, pydantic.BaseModel):
        fields = type(value).model_fields
        known = {
            field.alias or name: getattr(value, name)
            for name, field in fields.items()
            if name in value.model_fields_set
        }
        return as_json(known | value.model_extra)
    if isinstance(value, dict):
        return {key: as_json(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [as_json(each) for each in value]
    return value.isoformat() if isinstance(value, date) else value


def quoted(value):
    """The value as a careless server sends it, with its numbers as text."""
    if isinstance(value, dict):
        return {key: quoted(each) for key, each in value.items()}
    if isinstance(value, list):
        return [quoted(each) for each in value]
    return str(value) if type(value) in (int, float) else value


def test_the_check_takes_what_the_library_does(trial):
    for value in trial.good:
        assert trial.sends(value) == value, repr(trial)
    for value in trial.bad:
        assert trial.sends(value) is None, repr(trial)


def test_what_fits_is_decoded_whole_and_can_be_sent_back(trial):
    strict = trial.client.with_options(strict=True)
    for value in trial.good:
        trial.content = value
        decoded = strict.box.get("a").content
        assert as_json(decoded) == value, repr(trial)
        assert trial.sends(decoded) == value, repr(trial)


def test_a_program_sees_what_a_method_does(trial):
    for value in *trial.good, *map(quoted, trial.good), *trial.bad:
        trial.content = value
        try:
            expected = as_json(trial.client.box.get("a").content)
        except plasmkit.FieldError:
            continue
        [[row]] = trial.client.run('Box("a")')
        assert row["content"] == expected, f"{value} {trial}"


def test_the_fake_serves_what_fits(trial):
    fake = FakeApi(trial.package)
    client = trial.package.Client(http_client=fake.http_client(), strict=True)
    for id in "abc" if trial.good else "":
        value = plasmkit.raw(client.box.get(id))["content"]
        assert trial.fits(value), f"{value} {trial}"


def test_diff_notices_when_a_value_is_no_longer_taken(trial, tmp_path):
    for _ in range(3):
        schema, shared = trial.inventor.changed(trial.schema)
        changes = compare(trial.catalog, compiled(tmp_path, schema, shared))
        fits = judge(schema, shared)
        if not all(map(fits, trial.good)):
            assert "breaking" in [
                each.kind for each in changes
            ], f"{trial} became {schema} {shared}"
        elif any(map(fits, trial.bad)):
            assert changes, f"{trial} became {schema} {shared}"


def test_diff_sees_no_change_in_another_way_to_write_a_type(trial, tmp_path):
    same = {"allOf": [trial.schema, {}]}
    assert compare(trial.catalog, compiled(tmp_path, same, trial.shared)) == [], repr(
        trial
    )

import base64
import email.message
import hmac
import json
import subprocess
import sys
import time

import httpx2
import pytest

import plasmkit
from plasmkit.testing import FakeApi
from tests.openapi.documents import INT, TEXT, array, document, obj, op, ref
from tests.support.checkers import assert_passes
from tests.support.standalone import run_alone

KEY = b"only for these tests"
SECRET = "whsec_" + base64.b64encode(KEY).decode()
SOLD = b'{"type": "sold", "pence": 90}'
SCHEMAS = {"Sold": obj("type", type={"const": "sold"}, pence=INT)}


def hook(body, *headers):
    parameters = ({"name": each, "in": "header", "schema": TEXT} for each in headers)
    return {"post": op(None, *parameters, body=body)}


def source(*headers, path="/pots", key="webhooks"):
    cracked = obj("type", type={"const": "cracked"})
    hooks = {"sold": hook(ref("Sold"), *headers), "cracked": hook(cracked, *headers)}
    get = op(obj(id=INT), operationId="webhooks/list")
    return document({f"GET {path}": get}, SCHEMAS, **{key: hooks})


def standard(body, age=0):
    at = str(int(time.time()) - age)
    digest = hmac.digest(KEY, f"m1.{at}.".encode() + body, "sha256")
    signature = f"v1,AAAA v1,{base64.b64encode(digest).decode()}"
    return {"Webhook-Id": "m1", "Webhook-Timestamp": at, "Webhook-Signature": signature}


@pytest.mark.parametrize("key", ["webhooks", "x-webhooks"])
def test_a_signed_event_has_its_type(imported, key):
    api = imported(source("webhook-signature", key=key))
    webhooks = api.client().webhooks
    assert "webhook" not in api.warnings

    def unwrap(body):
        return webhooks.unwrap(body.decode(), standard(body), secret=SECRET)

    assert unwrap(SOLD) == api.models.Sold(type="sold", pence=90)
    assert type(unwrap(b'{"type": "cracked"}')) is api.models.CrackedEvent
    new = unwrap(b'{"type": "lost"}')
    assert isinstance(new, plasmkit.Unknown) and new.type == "lost"
    assert webhooks.unsafe_unwrap(SOLD, {}).pence == 90
    for body in b"<html>", b"3":
        with pytest.raises(plasmkit.DecodeError):
            unwrap(body)


def test_what_is_not_rightly_signed_is_refused(imported):
    api = imported(source())
    assert "does not say how webhooks are signed" in api.warnings
    unwrap = api.client().webhooks.unwrap
    for body, headers, says in [
        (SOLD + b" ", standard(SOLD), "No matching signature"),
        (SOLD, standard(SOLD, 400), "too old"),
        (SOLD, standard(SOLD, -400), "too new"),
        (SOLD, standard(SOLD) | {"Webhook-Signature": "é\udc80"}, "refused"),
        (SOLD, standard(SOLD) | {"Webhook-Timestamp": "nan"}, "refused"),
        (SOLD, {}, "no `webhook-id` header"),
    ]:
        with pytest.raises(plasmkit.SignatureError, match=says):
            unwrap(body, headers, secret=SECRET)
    for secret in "", None, "whsec_", "é":
        with pytest.raises(plasmkit.CredentialsError):
            unwrap(SOLD, standard(SOLD), secret=secret)
    with pytest.raises(plasmkit.ArgumentError, match="bytes that arrived"):
        unwrap(json.loads(SOLD), standard(SOLD), secret=SECRET)


def test_a_header_names_the_event_and_another_signs_it(imported):
    headers = "X-Farm-Event", "X-Hub-Signature", "X-Hub-Signature-256"
    hooks = {
        "pot-filled": hook(obj(action={"enum": ["filled"]}), *headers),
        "tub-filled": hook(obj(action={"enum": ["filled"]}, id=INT), *headers),
        "ping": hook(obj(id=INT), *headers),
    }
    api = imported(document({"GET /pots": op()}, webhooks=hooks))
    unwrap, body = api.client().webhooks.unwrap, b'{"action": "filled", "id": 1}'
    signed = {headers[2]: "sha256=" + hmac.digest(b"s", body, "sha256").hex()}
    assert [
        type(unwrap(body, signed | {"x-farm-event": name}, secret="s")).__name__
        for name in ("pot", "tub", "ping", "rake")
    ] == ["PotFilledEvent", "TubFilledEvent", "PingEvent", "Unknown"]
    made = FakeApi(api.package).webhook("tub.filled", secret="s")
    assert made.headers["X-Farm-Event"] == "tub"
    assert type(unwrap(*made, secret="s")) is api.models.TubFilledEvent
    with pytest.raises(plasmkit.SignatureError, match="does not match"):
        unwrap(body, signed, secret="t")
    with pytest.raises(plasmkit.DecodeError, match="X-Farm-Event"):
        unwrap(body, signed, secret="s")


@pytest.mark.parametrize(
    ("rule", "signed", "headers"),
    [
        ("prefix: v1=, timestamp_prefix: t=", "{at}.", {"Sig": "t={at},v1=0,v1={hex}"}),
        (
            "encoding: base64, timestamp_header: At, signed: 'v0:{timestamp}:{body}'",
            "v0:{at}:",
            {"Sig": "{base64}", "At": "{at}"},
        ),
    ],
)
def test_a_described_signature_covers_its_time(imported, rule, signed, headers):
    api = imported(source())
    overlay = f"domain: {{x-webhooks: {{hmac: {{header: Sig, {rule}}}}}}}"
    (api.folder / "overlay.yaml").write_text(overlay)
    unwrap, now = api.client().webhooks.unwrap, int(time.time())

    def sent(at, claimed):
        digest = hmac.digest(KEY, signed.format(at=at).encode() + SOLD, "sha256")
        forms = {"hex": digest.hex(), "base64": base64.b64encode(digest).decode()}
        return {k: v.format(at=claimed, **forms) for k, v in headers.items()}

    assert unwrap(SOLD, sent(now, now), secret=KEY).pence == 90
    made = FakeApi(api.package).webhook("sold", {"pence": 4}, secret=KEY)
    assert unwrap(*made, secret=KEY).pence == 4
    for at, claimed, says in (1, 1, "stale"), (1, now, "not match"), ("", "", "no "):
        with pytest.raises(plasmkit.SignatureError, match=says):
            unwrap(SOLD, sent(at, claimed), secret=KEY)


def test_either_signature_of_a_rotation_passes_on_any_line(imported):
    unwrap = imported(source()).client().webhooks.unwrap
    headers = standard(SOLD)
    lines = headers.pop("Webhook-Signature").split()
    for order in lines, lines[::-1]:
        pairs = [*headers.items(), *(("WEBHOOK-SIGNATURE", each) for each in order)]
        message = email.message.Message()
        for name, value in pairs:
            message[name] = value
        for given in message, httpx2.Headers(pairs):
            assert unwrap(bytearray(SOLD), given, secret=SECRET.encode()).pence == 90


def test_a_missing_library_is_named(imported, monkeypatch):
    unwrap = imported(source()).client().webhooks.unwrap
    monkeypatch.setitem(sys.modules, "standardwebhooks.webhooks", None)
    with pytest.raises(plasmkit.PlasmError, match="pip install 'standardwebhooks"):
        unwrap(SOLD, standard(SOLD), secret=SECRET)


def test_another_tag_is_not_taken_for_the_only_event(imported):
    hooks = {"sold": hook(ref("Sold"))}
    api = imported(document({"GET /pots": op()}, SCHEMAS, webhooks=hooks))
    unwrap = api.client().webhooks.unsafe_unwrap
    assert type(unwrap(SOLD, {})) is api.models.Sold
    assert isinstance(unwrap(b'{"type": "lost"}', {}), plasmkit.Unknown)


def test_a_header_that_is_fixed_for_each_event_outranks_a_tag(imported):
    hooks = {n: hook(obj(action={"const": a})) for n, a in ["po", "tc"]}
    for name, each in hooks.items():
        header = {"name": "X-Event", "in": "header", "schema": {"const": name}}
        each["post"]["parameters"] = [header]
    api = imported(document({"GET /pots": op()}, webhooks=hooks))
    event = api.client().webhooks.unsafe_unwrap(b'{"action": "o"}', {"X-Event": "x"})
    assert isinstance(event, plasmkit.Unknown)


def test_the_fake_makes_a_signed_sample_of_an_event(imported):
    line = obj("sku", "count", sku=TEXT, count=INT)
    order = obj("type", "lines", type={"const": "order.paid"}, lines=array(line))
    hooks = {"sold": hook(ref("Sold")), "paid": hook(order)}
    api = imported(document({"GET /pots": op()}, SCHEMAS, webhooks=hooks))
    unwrap, fake = api.client().webhooks.unwrap, FakeApi(api.package)

    def event(*given, **options):
        return unwrap(*fake.webhook(*given, secret=SECRET, **options), secret=SECRET)

    assert type(event("sold")) is api.models.Sold
    assert event("order.paid") == event("paid")
    [first] = event("paid", {"lines": [{"sku": "é"}]}).lines
    assert first.sku == "é" and isinstance(first.count, int)
    assert event("sold", sold := api.models.Sold(type="sold", pence=3)) == sold
    with pytest.raises(plasmkit.SignatureError, match="too old"):
        event("sold", age=600)
    for given, says in [
        (["sould"], "did you mean `sold`"),
        (["sold", {"pense": 1}], "did you mean `pence`"),
        (["sold", {"pence": "many"}], "pence"),
        (["sold", 3], "sold: "),
    ]:
        with pytest.raises(plasmkit.ArgumentError, match=says):
            event(*given)


def test_the_fake_has_no_event_of_a_catalog_without_webhooks(imported):
    api = imported(document({"GET /pots": op()}))
    api.client()
    with pytest.raises(plasmkit.ArgumentError, match="declares no webhooks"):
        FakeApi(api.package).webhook("sold", secret=SECRET)


def test_a_signature_must_cover_the_body(imported):
    api = imported(source())
    overlay = "domain: {x-webhooks: {hmac: {header: Sig, signed: body}}}"
    (api.folder / "overlay.yaml").write_text(overlay)
    run = api.project.run("check", "orchard")
    assert run.status == 1 and "must hold `{body}`" in run.out + run.err


def test_they_are_chosen_by_the_tag_webhooks(imported):
    assert "x-webhooks" not in imported(source(), "--exclude", "webhooks").domain
    assert "x-webhooks" not in imported(source(), "--include", "/pots").domain
    both = "--include", "/pots", "--include", "webhooks"
    assert "x-webhooks" in imported(source(), *both).domain


USE = """
import sys
from orchard import AsyncClient, Client, models

client = Client()
assert not [name for name in sys.modules if "webhook" in name]
event = client.webhooks.unwrap({body!r}, {headers!r}, secret={secret!r})
if event.type == "sold":
    print(event.pence, hasattr(AsyncClient().webhooks, "list"))
"""


def test_a_standalone_package_unwraps_beside_the_apis_own_resource(imported):
    api = imported(source("webhook-signature", path="/webhooks"))
    [name] = api.domain["capabilities"]
    own = {"capabilities": {name: {"x-resource": "webhooks", "x-name": "list"}}}
    (api.folder / "overlay.yaml").write_text(json.dumps({"domain": own}))
    api.project.build("--package", "orchard")
    folder = api.project.root / "packages/orchard"
    use = USE.format(body=SOLD, headers=standard(SOLD), secret=SECRET)
    assert run_alone([folder], use) == "90 True\n"
    assert_passes("mypy", "--strict", "-c", use, cwd=folder / "src")
    for tool in ("black", "--check"), ("ruff", "check", "--isolated"):
        file = folder / "src/orchard/resources/_webhooks.py"
        assert subprocess.run([sys.executable, "-m", *tool, file]).returncode == 0
    for command in ("docs", "orchard"), ("diff", "orchard", "orchard"):
        assert api.project.run(*command).status == 0


def test_events_share_the_class_of_an_object_that_they_repeat(imported):
    potter = obj("name", name=TEXT, kiln=obj(heat=INT), age=INT, town=TEXT, mark=TEXT)
    potter |= {"nullable": True}

    def events(*names, **others):
        bodies = dict.fromkeys(names, potter) | others
        hooks = {
            name: hook(obj("type", type={"const": name}, **{"by/~%": array(each)}))
            for name, each in bodies.items()
        }
        return document({"GET /pots": op(obj(id=INT))}, webhooks=hooks)

    def classes(api, *names):
        unwrap = api.client().webhooks.unsafe_unwrap
        by = {"by/~%": [{"name": "Ann", "kiln": {"heat": 900}}, None]}
        found = [unwrap(json.dumps({"type": name} | by), {}).by for name in names]
        assert [(each[0].kiln.heat, each[1]) for each in found] == [(900, None)] * len(
            names
        )
        return [type(each[0]).__name__ for each in found]

    taller = potter | {"required": ["name", "kiln"]}
    first = imported(events("fired", "glazed", sold=taller))
    fired, sold = "FiredEventByItem", "SoldEventByItem"
    assert classes(first, "fired", "glazed", "sold") == [fired, fired, sold]
    assert imported(events("fired", "glazed", sold=taller)).text == first.text
    # Neither an event that comes earlier nor a new likeness takes a class away.
    later = imported(events("broken", "fired", "glazed", "sold"))
    assert classes(later, "broken", "fired", "glazed", "sold") == [fired] * 3 + [sold]

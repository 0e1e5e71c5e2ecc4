"""`x-prefix` and `x-basic`: what a header holds besides the secret."""

import base64
import logging

import pytest

from plasmkit import ApiError, CredentialsError
from plasmkit.testing import FakeApi
from tests.support.scripted import Script
from tests.wire.spell import build, cap, entity, http

KEYS = {"prefix": {"x-prefix": "token "}, "basic": {"x-basic": True}}
HEADER = {"scheme": "api_key_header", "header": "Authorization", "env": "WIRE_TEST_KEY"}


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    parts = {"Job": entity("id")}, {"job_query": cap("query", "Job", http("GET jobs"))}
    return {
        name: build(tmp_path_factory.mktemp(name), *parts, auth=HEADER | keys)
        for name, keys in KEYS.items()
    }


@pytest.fixture(params=["sync", "async"])
def apis(request, packages):
    scripts = {name: Script(each, request.param) for name, each in packages.items()}
    yield scripts
    for script in scripts.values():
        script.close()


@pytest.mark.parametrize(
    ("kind", "secret", "sent"),
    [
        ("prefix", "abc", "token abc"),
        ("prefix", "Token abc", "Token abc"),
        ("prefix", "tokenabc", "token tokenabc"),
        ("basic", "test:123£", "Basic dGVzdDoxMjPCow=="),
        ("basic", "key:", "Basic a2V5Og=="),
    ],
)
def test_the_header(apis, kind, secret, sent):
    api = apis[kind].reply([], [])
    for token in (secret, lambda: secret):
        api.client(token=token).job.query().all()
        assert api.requests[-1].headers["Authorization"] == sent


@pytest.mark.parametrize("secret", ["sesame-123", "user:sesame\n123"])
def test_an_unfit_basic_secret_is_not_sent(apis, secret):
    with pytest.raises(CredentialsError) as caught:
        apis["basic"].client(token=secret).job.query().all()
    assert "sesame" not in str(caught.value) and not apis["basic"].requests


@pytest.mark.parametrize(
    ("secret", "private"),
    [("user:opén: it up", "opén: it up"), ("sk_12345:", "sk_12345")],
)
def test_every_form_of_a_basic_secret_is_masked(apis, caplog, secret, private):
    encoded = base64.b64encode(secret.encode()).decode()
    api = apis["basic"].reply({"message": f"{private} or {encoded}?"}, status=401)
    with caplog.at_level(logging.DEBUG), pytest.raises(ApiError) as caught:
        api.client(token=secret).job.query().all()
    assert "[redacted] or [redacted]?" in str(caught.value)
    assert private not in caplog.text and encoded not in caplog.text


@pytest.mark.parametrize("kind", KEYS)
def test_the_fake_needs_no_secret(packages, kind):
    client = packages[kind].Client(http_client=FakeApi(packages[kind]).http_client())
    assert len(client.job.query().all()) == 3

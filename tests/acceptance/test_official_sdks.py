"""The example that opens each official SDK's README, run with that SDK and with our client.

The examples are read from the installed packages, so `RESPELT` is all that differs.
"""

import json
import os
import re
import subprocess
import sys
from importlib.metadata import distributions
from pathlib import Path

import pytest

from tests.support.checkers import assert_passes
from tests.support.loopback import loopback

pytestmark = pytest.mark.acceptance

# By SDK: its document, the operations to import, and how many blocks its example has.
SOURCES = {
    "openai": ("openai.json", ["--include", "/responses", "--overlay", "drop.yaml"], 1),
    "stripe": (
        "stripe.yaml",
        ["--include", "/v1/customers", "--overlay", "live.yaml"],
        1,
    ),
    "githubkit": (
        "github.json",
        ["--include", "/repos/{o}/{r}", "--exclude", "/repos/{o}/{r}/*"],
        2,
    ),
}
# How each SDK is pointed at the test's server.
POINTED = {
    "openai": ("OpenAI(", "OpenAI(base_url='{url}/v1',"),
    "stripe": ('_...")', '_...", base_addresses=dict(api="{url}"))'),
    "githubkit": ('_here>")', '_here>", base_url="{url}")'),
}
RESPELT = {
    "openai": {
        "from openai import OpenAI": "from generated.api import Client",
        "OpenAI(": "Client(",
        "api_key=": "token=",
    },
    "stripe": {
        "from stripe import StripeClient": "from generated.api import Client",
        "StripeClient(": "Client(token=",
        ".v1.": ".",
        ".data[0]": ".take(1)[0]",
        ".retrieve(": ".get(",
    },
    "githubkit": {
        "from githubkit import GitHub": "from generated.api import Client",
        "from githubkit import Response\n": "",
        "githubkit_schemas.latest": "generated.api",
        "GitHub(": "Client(token=",
        "Response[FullRepository]": "FullRepository",
        ".parsed_data": "",
        '.rest.repos.get("owner", "repo")': '.repos.get(owner="owner", repo="repo")',
    },
}
# No server sends `output_text`. OpenAI's SDK adds it by hand, and so would its publisher here.
OUTPUT_TEXT = {
    "drop.yaml": """
overlay: 1.0.0
actions: [{target: $.components.schemas.Response..output_text, remove: true}]
""",
    "catalogs/api/custom/text.py": """
from ..models import OutputMessage, OutputTextContent, Response

def output_text(self: Response) -> str:
    messages = [each for each in self.output if isinstance(each, OutputMessage)]
    parts = [part for each in messages for part in each.content]
    return "".join(each.text for each in parts if isinstance(each, OutputTextContent))
""",
}
# The document says that a get may give a deleted customer. Stripe's SDK leaves that out.
LIVE_CUSTOMER = {"live.yaml": """
overlay: 1.0.0
actions:
  - target: $.paths['/v1/customers/{customer}'].get.responses['200']..schema.anyOf[1]
    remove: true
"""}
FILES = {"openai": OUTPUT_TEXT, "stripe": LIVE_CUSTOMER}
CUSTOMER = {"id": "cus_1", "object": "customer", "email": "ada@example.com"}
TEXT = {"type": "output_text", "text": "Arr.", "annotations": []}


@pytest.fixture(scope="module")
def sdks(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sdks")
    pins = Path(__file__).with_name("requirements-sdks.txt")
    install = "pip", "install", "-q", "--no-compile", "--target", folder, "-r", pins
    subprocess.run([sys.executable, "-m", *install], check=True, capture_output=True)
    return str(folder)


def opening_example(name, blocks, sdks):
    sdk = next(iter(distributions(name=name, path=[sdks, *sys.path])))
    usage = sdk.read_text("METADATA").partition("## Usage\n")[2]
    return "\n".join(re.findall(r"(?s)```python\n(.*?)```", usage)[:blocks])


def replaced(text, changes):
    for old, new in changes:
        assert old in text
        text = text.replace(old, new)
    return text


def replies(document):
    """By path. githubkit wants every member, so it gets the document's own example."""
    if document.stem == "github":
        examples = json.loads(document.read_bytes())["components"]["examples"]
        repository = examples["full-repository-default-response"]["value"]
        del repository[
            "source"
        ]  # It lacks the required `language`, as the row itself does.
        return {"/repos/owner/repo": repository | {"language": None}}
    message = {"id": "msg_1", "type": "message", "role": "assistant", "content": [TEXT]}
    return {
        "/v1/responses": {"id": "resp_1", "object": "response", "output": [message]},
        "/v1/customers": {"object": "list", "data": [CUSTOMER], "has_more": False},
        "/v1/customers/cus_123456789": CUSTOMER,
    }


def essentials(request):
    scheme, _, secret = request.headers["Authorization"].partition(" ")
    # GitHub takes `token` and `Bearer` alike, and githubkit sends the former.
    credential = scheme.replace("token", "Bearer"), secret
    body = request.headers["Content-Type"], json.loads(request.body or "null")
    return (
        request.method,
        request.path,
        request.query,
        request.body and body,
        credential,
    )


@pytest.mark.parametrize("name", SOURCES)
def test_the_opening_example_sends_the_same_requests(shared, project, sdks, name):
    file, chosen, blocks = SOURCES[name]
    example = opening_example(name, blocks, sdks)
    for path, text in FILES.get(name, {}).items():
        (project.root / path).parent.mkdir(parents=True, exist_ok=True)
        (project.root / path).write_text(text)

    def run(code, **variables):
        (project.root / "example.py").write_text(code)
        server.seen.clear()
        done = subprocess.run(
            [sys.executable, "example.py"],
            cwd=project.root,
            env=os.environ | {"OPENAI_API_KEY": "sk-1", **variables},
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout, list(map(essentials, server.seen))

    answers = replies(document := shared / "corpus/openapi-large" / file)
    with loopback(lambda request: (200, answers[request.path])) as server:
        options = *chosen, "--base-url", server.url, "--out", "catalogs/api"
        assert project.run("import", document, *options).status == 0
        project.build()
        old, new = POINTED[name]
        pointed = replaced(example, [(old, new.format(url=server.url))])
        official = run(pointed, PYTHONPATH=sdks * (name != "openai"))
        assert official[0].strip() and official[1]
        assert run(replaced(example, RESPELT[name].items())) == official
    assert_passes("mypy", "--strict", "example.py", cwd=project.root)


def test_with_no_overlay_a_stripe_customer_may_be_a_deleted_one(shared, project):
    document = shared / "corpus/openapi-large/stripe.yaml"
    chosen = "--include", "/v1/customers/{c}", "--exclude", "/v1/customers/{c}/*"
    assert project.run("import", document, *chosen, "--out", "catalogs/api").status == 0
    project.build()
    # `--strict` reports an `ignore` that is not needed.
    (project.root / "example.py").write_text("""
from generated.api import Client, models

customer = Client().customers.get("cus_1")
print(customer.email)  # type: ignore[union-attr]
assert isinstance(customer, models.Customer)
print(customer.email)
""")
    assert_passes("mypy", "--strict", "example.py", cwd=project.root)

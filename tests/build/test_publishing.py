"""What a catalog's folder adds to its package: metadata, licences and custom code."""

import subprocess
import sys
import zipfile

import pytest

from tests.support.checkers import assert_passes, run_tool
from tests.support.standalone import metadata, run_alone

SETTINGS = """
name: Acme-SDK
version: 1.10
description: >
  Say "ho" to
  the Acmé API.
license: MIT
readme: ABOUT.md
authors: [Acme <sdk@acme.example>]
urls: {Bug tracker: "https://acme.example/bugs"}
dependencies: [rich>=13]
"""
CATALOG = """
version: 1
http_backend: http://127.0.0.1:9
x-schemas:
  Pot: {type: object, required: [id, litres], properties: {id: {type: integer}, litres: {type: integer}}}
entities:
  Pot: {x-shapes: [Pot], id_field: id}
capabilities:
  pot_get: {kind: get, entity: Pot, x-returns: Pot}
mappings:
  pot_get: {x-route: "GET /pots/{id}"}
"""
CUSTOM = """
from plasmkit import NotFound

from ..models import Pot
from ..resources.pot import AsyncPotResource, PotResource


def millilitres(self: Pot) -> int:
    return self.litres * 1000


def holds(self: "Pot", litres: int) -> bool:
    return litres <= self.litres


def find(self: PotResource, id: int) -> Pot | None:
    try:
        return self.get(id)
    except NotFound:
        return None


async def size(self: AsyncPotResource, id: int) -> int:
    return (await self.get(id)).millilitres
"""
USE = """
import asyncio
import httpx2
from {} import AsyncClient, Client

def answer(request: httpx2.Request) -> httpx2.Response:
    found = request.url.path == "/pots/1"
    return httpx2.Response(200 if found else 404, json=dict(id=1, litres=2))

transport = httpx2.MockTransport(answer)
client = Client(http_client=httpx2.Client(transport=transport))
pot = client.pot.find(1)
assert pot is not None
other = AsyncClient(http_client=httpx2.AsyncClient(transport=transport))
print(pot.millilitres + 1, pot.holds(3), client.pot.find(2), pot.model_dump())
print(asyncio.run(other.pot.size(1)))
"""
SAYS = "2001 False None {'id': 1, 'litres': 2}\n2000\n"


@pytest.fixture
def write(project):
    def write(name, text):
        path = project.root / "catalogs/pots" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
        return path

    write("domain.yaml", CATALOG)
    return write


def python(project, *arguments):
    command = [sys.executable, *arguments]
    return subprocess.run(command, cwd=project.root, capture_output=True, text=True)


def test_the_wheel_has_the_metadata_of_the_folder(project, write):
    project.build("--package")
    write("package.yaml", SETTINGS)
    write("LICENSE", "Plant freely.\n")
    write("ABOUT.md", "# Our own words\n")
    project.build("--package")
    folder = project.root / "packages/pots"
    assert {"rich>=13", "pydantic>=2.14,<3"} < set(metadata(folder)["dependencies"])
    assert run_alone([folder], "import pots; print(pots.__version__)") == "1.10\n"
    done = python(project, "-m", "build", "--wheel", "--no-isolation", folder)
    assert done.returncode == 0, done.stderr
    with zipfile.ZipFile(folder / "dist/acme_sdk-1.10-py3-none-any.whl") as wheel:
        about = wheel.read("acme_sdk-1.10.dist-info/METADATA").decode()
        licence = wheel.read("acme_sdk-1.10.dist-info/licenses/LICENSE")
    assert licence == b"Plant freely.\n"
    assert {
        'Summary: Say "ho" to the Acmé API.',
        "Author-email: Acme <sdk@acme.example>",
        "License-Expression: MIT",
        "Project-URL: Bug tracker, https://acme.example/bugs",
        "# Our own words",
    } < set(about.splitlines())


@pytest.mark.parametrize(
    ("name", "text", "says"),
    [
        ("package.yaml", "verison: 1", "`verison` is unknown; use version"),
        ("package.yaml", "version: soon", "`version` must be like `1.4.0`"),
        ("package.yaml", "authors: Acme", "`authors` must be like"),
        ("package.yaml", "authors: [Acme <acme>]", "`authors` must be like"),
        (
            "package.yaml",
            "name: a\nlicense: Apache 2",
            "package.yaml:2: `license` must",
        ),
        ("package.yaml", "dependencies: [rich 13]", "`dependencies` must be like"),
        ("package.yaml", "readme: GONE.md", "there is no GONE.md"),
        ("package.yaml", "name: [", "package.yaml: while parsing"),
        ("custom/a.py", "\ndef (", "a.py:2: invalid syntax"),
        ("custom/a.py", "def f(self): ...", "a.py:1: annotate `self`"),
        ("custom/a.py", "def f(self: Pott): ...", "did you mean `Pot`?"),
        ("custom/a.py", "def litres(self: Pot): ...", "Pot already has `litres`"),
        ("custom/a.py", "def copy(self: Pot): ...", "Pot already has `copy`"),
        ("custom/a.py", "def get(self: PotResource): ...", "already has `get`"),
        ("custom/a-b.py", "", "rename it"),
    ],
)
def test_a_mistake_is_named(project, write, name, text, says):
    write(name, text)
    run = project.run("build", "--package")
    assert run.status == 1 and says in run.err


def test_files_may_be_saved_as_windows_saves_them(project, write):
    for name, text in {
        "package.yaml": "version: 2.0.0-beta.1\nlicense: mit\n",
        "custom/more.py": CUSTOM,
    }.items():
        write(name, "\ufeff" + text.replace("\n", "\r\n"))
    project.build("--package")
    folder = project.root / "packages/pots"
    written = metadata(folder)
    assert (written["version"], written["license"]) == ("2.0.0b1", "MIT")
    assert run_alone([folder], USE.format("pots")) == SAYS


def test_the_readme_shows_webhooks_and_no_deprecated_call(project, write):
    old = (
        "  pot_old: {kind: singleton, entity: Pot, x-returns: Pot, x-deprecated: true}"
    )
    text = CATALOG.replace("mappings:", f"{old}\nmappings:")
    hooks = "x-webhooks: {events: {sold: Pot}}"
    write("domain.yaml", f"{text}  pot_old: {{x-route: GET /old}}\n{hooks}")
    project.build("--package")
    readme = (project.root / "packages/pots/README.md").read_text()
    assert "client.pot.get(1)" in readme and "`pots.SignatureError`" in readme


def test_the_readme_asks_for_a_server_if_the_document_had_none(project, write):
    write("domain.yaml", CATALOG.replace("127.0.0.1:9", "server.invalid/v1"))
    project.build("--package")
    readme = (project.root / "packages/pots/README.md").read_text()
    assert "no default server: pass `base_url=`" in readme and "invalid" not in readme


LOGIN = """
import httpx2, pots
def answer(request):
    print(request.url.path, request.headers.get("authorization", "")[:6])
    return httpx2.Response(200, json=dict(id=1, litres=2, access_token="t"))
http = httpx2.Client(transport=httpx2.MockTransport(answer))
pots.Client(http_client=http, client_id="a", client_secret="b").pot.get(1)
"""


def test_oauth_is_carried_only_for_a_catalog_that_has_it(project, write):
    project.build("--package")
    folder = project.root / "packages/pots"
    for module in "http/oauth", "request/multipart", "request/mail":
        text = (folder / f"src/pots/_plasmkit/runtime/{module}.py").read_text()
        assert "is left out" in text
    auth = "scheme: oauth2_client_credentials, token_url: 'http://127.0.0.1:9/token'"
    write(
        "domain.yaml",
        f"{CATALOG}auth: {{{auth}, client_id_env: A, client_secret_env: B}}",
    )
    project.build("--package")
    assert run_alone([folder], LOGIN).endswith("/pots/1 Bearer\n")


def test_custom_code_runs_in_a_standalone_package(project, write):
    write("custom/more.py", CUSTOM)
    project.build("--package")
    assert run_alone([project.root / "packages/pots"], USE.format("pots")) == SAYS


@pytest.mark.parametrize("line", ["import plasmkit", "from plasmkit.errors import *"])
def test_custom_code_cannot_import_what_a_package_lacks(project, write, line):
    write("custom/more.py", line)
    run = project.run("build", "--package")
    assert run.status == 1 and "more.py:1: a standalone package cannot" in run.err


def test_custom_code_is_typed_and_follows_its_files(project, write):
    project.build()
    plain = (project.out / "pots/models/pot.py").read_text()
    file = write("custom/more.py", CUSTOM)
    project.build()
    use = USE.format("generated.pots")
    assert python(project, "-c", use).stdout == SAYS
    (project.root / "use.py").write_text(
        use + "pot.millilitres.upper()\npot.holds('3')"
    )
    errors = run_tool(
        "mypy", "--strict", "use.py", cwd=project.root
    ).stdout.splitlines()
    assert len(errors) == 3, errors
    assert '"int" has no attribute "upper"' in errors[0] and "arg-type" in errors[1]

    write("custom/more.py", CUSTOM.replace("1000", "10"))
    assert project.run("build", "--check").status == 1
    project.build()
    assert python(project, "-c", use).stdout.startswith("21 ")
    file.unlink()
    project.build()
    assert (project.out / "pots/models/pot.py").read_text() == plain
    assert not (project.out / "pots/custom/more.py").exists()


RUN = """
import httpx2, pots
transport = httpx2.MockTransport(lambda _: httpx2.Response(200, json={"id": 1}))
try:
    print(pots.Client(http_client=httpx2.Client(transport=transport)).run("Pot(1)[id]"))
except pots.CatalogError as error:
    print(error)
"""


def test_the_language_is_carried_only_for_run(project, write):
    project.build("--package")
    folder = project.root / "packages/pots"
    assert "add `run: true` to package.yaml" in run_alone([folder], RUN)
    assert not (folder / "src/pots/_plasmkit/lang/check").exists()
    assert_passes("mypy", "--strict", folder / "src/pots", cwd=project.root)
    write("package.yaml", "run: true")
    project.build("--package")
    assert run_alone([folder], RUN) == "[[{'id': 1}]]\n"

"""`plasmkit run`: its inputs, its errors, dry runs and several catalogs."""

import io
import json
import shutil
import sys

import pytest

from examples.bookshop.server import serve
from tests.faults.server import Server, reply
from tests.support.pages import ROOT
from tests.support.project import edit

SHOP = ROOT / "catalogs/bookshop"
GITEA = ROOT / "catalogs/gitea"
ORDER = "Order.create(book_id=4, quantity=1)"
SECRET = "sesame-123456"


@pytest.fixture
def shop(project):
    with serve() as url:
        yield lambda *words: project.run("run", SHOP, "--base-url", url, *words)


@pytest.fixture
def server():
    with Server() as server:
        yield server


@pytest.fixture(autouse=True)
def stdin(monkeypatch):
    def pipe(data):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))

    pipe(b"")
    for name in "GITEA_TOKEN", "PLASM_GITEA_BEARER":
        monkeypatch.delenv(name, raising=False)
    return pipe


def stock(shop):
    return json.loads(shop("--program", "Book(4)", "--json").out)[0][0]["stock"]


def test_json_has_all_rows_of_each_root(shop):
    run = shop("--program", "Book[id], Book{year>2000}, Author(doyle)[born]", "--json")
    assert (run.status, run.err) == (0, "")
    ids = [{"id": n} for n in range(1, 13)]
    assert json.loads(run.out) == [ids, [], [{"born": "1859-05-22"}]]


@pytest.mark.parametrize("start", [b"", b"\xef\xbb\xbf"])
@pytest.mark.parametrize("newline", [b"\n", b"\r\n"])
def test_a_file_or_stdin_as_people_save_it(shop, stdin, tmp_path, start, newline):
    text = ";; café\nb = Book(4)\nt = b <<T\né {{ b.id }}\n!\nT\nt\n"
    data = start + text.encode().replace(b"\n", newline)
    (tmp_path / "a.plasm").write_bytes(data)
    for words in ["--file", "a.plasm"], ["--file", "-"], ["--program", "-"], []:
        stdin(data)
        assert json.loads(shop(*words, "--json").out) == [[{"content": "é 4\n!"}]]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("Book".encode("utf-16"), "a.plasm: line 1 is not UTF-8"),
        ("Book\n;; é".encode("latin-1"), "a.plasm: line 2 is not UTF-8"),
        (b" " * 5_000_000, "longer than 1,048,576 characters"),
        (b"", "a.plasm:1:1: program_shape"),
        (None, "a.plasm: No such file"),
    ],
    ids=["utf-16", "latin-1", "huge", "empty", "missing"],
)
def test_an_unusable_file_is_named_with_the_cause(shop, tmp_path, data, message):
    if data is not None:
        (tmp_path / "a.plasm").write_bytes(data)
    run = shop("--file", "a.plasm")
    assert (run.status, run.out) == (1, "")
    assert message in run.err


def test_a_path_given_as_the_program_gets_advice(shop, tmp_path):
    (tmp_path / "a.plasm").write_text("Book")
    assert "use `--file`" in shop("--program", "a.plasm").err


def test_an_error_marks_its_place_and_offers_the_correction(shop, tmp_path):
    text = '\ufeffa = Book\r\na.filter{title="本"}[titel]\r\n'
    (tmp_path / "a.plasm").write_bytes(text.encode())
    run = shop("--file", "a.plasm", "--json")
    assert (run.status, run.out) == (1, "")
    heading, source, marks, note, *program = run.err.splitlines()
    assert note == "Corrected program (not run):"
    assert program == ["a = Book", 'a.filter{title="本"}[title]']
    assert heading.startswith("a.plasm:2:21: unknown_field: ")
    assert source == '    2 | a.filter{title="本"}[titel]'
    assert marks == "      |                      ^^^^^ Did you mean `title`?"


def test_a_failure_lists_the_writes_that_completed(shop):
    program = f"a = {ORDER}\nb = Order.create(book_id=4, quantity=9)\nc = a.cancel()"
    run = shop("--program", program, "--yes")
    assert (run.status, run.out) == (1, "")
    assert run.err.startswith("<program>:2:")
    assert "request_failed" in run.err and "only 2 in stock" in run.err
    assert run.err.splitlines()[-2:] == [
        "1 write completed before this, and nothing was undone:",
        "  order_create() on line 1, which gave 1",
    ]
    assert stock(shop) == 2


def test_a_write_needs_yes_away_from_a_terminal(shop, stdin):
    stdin(b"yes\n")
    run = shop("--program", ORDER)
    assert (run.status, run.out, stock(shop)) == (1, "", 3)
    assert "--yes" in run.err and "POST" in run.err
    assert shop("--program", ORDER, "--yes").status == 0
    assert stock(shop) == 2


@pytest.mark.parametrize(
    ("words", "status"), [([], 1), (["--dry-run"], 0), (["--dry-run", "--yes"], 0)]
)
def test_not_even_a_read_is_sent_without_consent(project, server, words, status):
    program = "b = Book(4)\nOrder.create(book_id=b, quantity=b.stock)"
    words = ["--program", program, "--base-url", server.url, *words]
    assert project.run("run", SHOP, *words).status == status
    assert server.accepted == 0


def test_a_dry_run_as_json(project, server):
    program = f"a = Book{{genre=gothic}}.limit(1)\nb = {ORDER}\nb.cancel()"
    words = "--program", program, "--base-url", server.url, "--dry-run", "--json"
    shown = json.loads(project.run("run", SHOP, *words).out)
    assert shown["plan"]["plan_version"] == 2
    listing, limit, create, cancel = steps = shown["steps"]
    assert [s["line"] for s in steps] == [1, 1, 2, 3]
    assert [s["writes"] for s in steps] == [False, False, True, True]
    url = f"{server.url}/books?genre=gothic&page=1&per_page=5"
    assert listing["request"]["url"] == url
    assert json.loads(create["request"]["body"]) == {"book_id": 4, "quantity": 1}
    assert limit["request"] is cancel["request"] is None


@pytest.mark.parametrize("form", [[], ["--json"]])
def test_a_dry_run_needs_no_secret_and_shows_none(project, server, monkeypatch, form):
    url = server.url.replace("//", "//ann:open-sesame@")
    words = (
        "run",
        GITEA,
        "--program",
        "User.me()",
        "--base-url",
        url,
        "--dry-run",
        *form,
    )
    without = project.run(*words)
    monkeypatch.setenv("GITEA_TOKEN", SECRET)
    assert project.run(*words) == without
    assert without.status == 0 and f"{server.url}/user" in without.out
    assert "sesame" not in without.out and "Basic" not in without.out


def test_the_secret_comes_from_the_environment(project, server, monkeypatch):
    words = "run", GITEA, "--program", "User.me()", "--base-url", server.url
    run = project.run(*words)
    assert run.status == 1 and "secret: set GITEA_TOKEN" in run.err

    monkeypatch.setenv("GITEA_TOKEN", SECRET)
    server.play(reply({"message": f"\x1b[2Jbad {SECRET}"}, 401))
    run = project.run(*words)
    assert server.requests[0].headers["authorization"] == f"Bearer {SECRET}"
    assert run.status == 1 and "401" in run.err
    assert SECRET not in run.err and "\x1b" not in run.err


def test_a_broken_catalog_stops_the_run(project):
    edit(project.catalog(), "value_ref: text", "value_ref: txet")
    run = project.run("run", "catalogs", "--program", "Hive(a)")
    assert (run.status, run.out) == (1, "")
    assert "did you mean `text`?" in run.err


def test_catalogs_of_one_name_are_refused(project):
    shutil.copytree(SHOP, project.root / "bookshop")
    run = project.run("run", SHOP, "bookshop", "--program", "Book")
    assert run.status == 1 and "both called `bookshop`" in run.err


def test_each_catalog_has_its_own_url_and_secret(project, shop, server, monkeypatch):
    monkeypatch.setenv("GITEA_TOKEN", SECRET)
    server.play(reply({"login": "doyle", "id": 1}))
    program = "me = User.me()\nAuthor(me.login)[name]"
    words = GITEA, "--program", program, "--json"
    refused = shop(*words)
    assert refused.status == 2 and "--base-url gitea=URL" in refused.err
    run = shop(*words, "--base-url", f"gitea={server.url}")
    assert json.loads(run.out) == [[{"name": "Arthur Conan Doyle"}]]
    assert [request.path for request in server.requests] == ["/user"]


def test_a_catalog_that_is_not_used_needs_no_url_or_secret(shop):
    assert shop(GITEA, "--program", "Book(4)").status == 0


def test_a_name_in_two_catalogs_takes_its_symbol(project, server):
    project.catalog("ants", ["Hive", "Queen"])
    project.catalog("bees", ["Hive"])
    run = project.run("run", "catalogs", "--program", "Hive(a)", "--dry-run")
    assert run.status == 1 and "Use one of `e1`, `e3`." in run.err
    server.answer = lambda request: reply({"tag": request.path})
    urls = "--base-url", f"ants={server.url}/a", "--base-url", f"bees={server.url}/b"
    run = project.run("run", "catalogs", "--program", "e3(x), e1(y)", "--json", *urls)
    assert json.loads(run.out) == [[{"tag": "/b/hives/x"}], [{"tag": "/a/hives/y"}]]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--file", "a.plasm"], "not allowed with"),
        (["--base-url", "shop"], "--base-url: expected an http"),
        (["--base-url", "shop=http://127.0.0.1"], "no catalog is called `shop`"),
        (["--base-url", "http://127.0.0.1"] * 2, "twice"),
        (["--set", "n"], "NAME=VALUE"),
        (["--set", "cuont=1"], "Did you mean `count`?"),
        (["--set", "count=1", "--set", "count=2"], "twice"),
    ],
)
def test_wrong_usage_exits_2(project, words, message):
    program = "Book{year>$count}"
    run = project.run("run", SHOP, "--program", program, "--dry-run", *words)
    assert (run.status, run.out) == (2, "")
    assert message in run.err

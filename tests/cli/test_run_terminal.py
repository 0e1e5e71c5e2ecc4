"""`plasmkit run` as people see it: tables, and the question before a write."""

import json
import os
import pty
import select
import signal
import termios
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from plasmkit.cli.program_output import table
from plasmkit.terminal import width
from tests.faults.server import PATIENCE, Server, reply
from tests.support.pages import ROOT

SHOP = ROOT / "catalogs/bookshop"
ORDER = "Order.create(book_id=4, quantity=1)[id, status]"
QUESTION = "Run it? [y/N] "
HOSTILE = "a\x1b]0;x\x07\x1b[2J\x9b1m\r\x7f\u202eb"


@pytest.fixture
def server():
    with Server() as server:
        server.answer = lambda request: reply({"id": 1, "status": "placed"})
        yield server


@pytest.fixture
def terminal(project, server):
    """Runs on a terminal 40 columns wide. `answer` is typed, or a signal to send."""

    def run(*words, answer=None):
        ours, theirs = pty.openpty()
        termios.tcsetwinsize(theirs, (24, 40))
        streams = dict.fromkeys(["stdin", "stdout", "stderr"], theirs)
        env = {k: v for k, v in os.environ.items() if k != "COLUMNS"}
        words = "run", SHOP, "--base-url", server.url, *words
        with project.spawn(*words, env=env, **streams) as process:
            os.close(theirs)
            seen = b""
            try:
                with suppress(OSError):  # How Linux says that the other end has closed.
                    while select.select([ours], [], [], PATIENCE)[0]:
                        if not (data := os.read(ours, 4096)):
                            break
                        if (seen := seen + data).endswith(QUESTION.encode()):
                            assert not server.requests
                            if isinstance(answer, bytes):
                                os.write(ours, answer)
                            else:
                                process.send_signal(answer)
                                # If it came just before the read, only input ends that.
                                os.write(ours, b"\n")
                screen = seen.decode(errors="replace").replace("\r\n", "\n")
                return process.wait(PATIENCE), screen
            finally:
                process.kill()
                os.close(ours)

    return run


def books(server, *titles):
    rows = [{"id": n, "title": title} for n, title in enumerate(titles, 1)]
    server.play(reply({"books": rows}))


def test_it_shows_the_plan_and_writes_after_a_yes(terminal, server):
    status, screen = terminal("--program", ORDER, answer=b"Y\n")
    before, after = screen.split(QUESTION)
    [request] = server.requests
    assert status == 0
    assert f"POST {server.url}/orders" in before and request.body.decode() in before
    assert " 1  placed" in after


@pytest.mark.parametrize(
    ("answer", "status"),
    [(b"n\n", 1), (b"\n", 1), (b"\x04", 1), (b"\xff\n", 1), (signal.SIGINT, 130)],
)
def test_any_other_answer_sends_nothing(terminal, server, answer, status):
    found, screen = terminal("--program", ORDER, answer=answer)
    assert (found, server.accepted) == (status, 0)
    assert QUESTION in screen


def test_yes_skips_the_question(terminal, server):
    status, screen = terminal("--program", ORDER, "--yes")
    assert (status, len(server.requests)) == (0, 1)
    assert QUESTION not in screen


def test_it_does_not_wait_on_a_terminal_for_a_program(terminal):
    status, screen = terminal()
    assert status == 2 and "give a program" in screen


def test_long_cells_are_cut_only_on_a_terminal(project, terminal, server):
    words = "--program", "Book[id, title]"
    books(server, "x" * 100, "本" * 100)
    assert terminal(*words)[1].splitlines()[2:] == [
        " 1  " + "x" * 33 + "...",
        " 2  " + "本" * 16 + "...",
        "(2 rows)",
    ]
    books(server, "x" * 500, "本" * 500)
    piped = project.run("run", SHOP, "--base-url", server.url, *words).out
    assert "x" * 500 in piped and "本" * 500 in piped


@pytest.mark.parametrize(
    "words",
    [
        ["Book"],
        ["Book", "--json"],
        ["Book => {a: [_.title]}"],
        ["t = Book <<T\n{{ rows[0].title }}\nT"],
    ],
)
def test_an_api_cannot_drive_the_terminal(project, server, words):
    books(server, HOSTILE)
    out = project.run("run", SHOP, "--base-url", server.url, "--program", *words).out
    assert "[2J" in out and out.replace("\n", "").isprintable()
    if "--json" in words:
        assert json.loads(out)[0][0]["title"] == HOSTILE


def test_a_value_cannot_drive_the_terminal_through_the_plan(project):
    words = "--program", f"Plant.create(name={json.dumps(HOSTILE)})", "--dry-run"
    out = project.run("run", ROOT / "tests/lang/garden", *words).out
    assert "[2J" in out and out.replace("\n", "").isprintable()


def test_columns_line_up_in_any_script():
    names = ["日本語", "e\u0301", "ที่", "❤\ufe0f", "a\u3000b", "a\nb", None]
    assert list(table(["name", "n"], [{"name": n, "n": 1} for n in names], None)) == [
        "name    n",
        "------  -",
        "日本語  1",
        "e\u0301       1",
        "ที่       1",
        "❤\ufe0f      1",
        "a\u3000b    1",
        "a\\nb    1",
        "        1",
    ]


def test_columns_that_cannot_fit_become_lines():
    rows = [{"first": "a" * 30, "second": True}, {"first": [1, "é"], "second": 2.5}]
    assert list(table(["first", "second"], rows, 18)) == [
        "first   aaaaaaa...",
        "second  true",
        "",
        'first   [1, "é"]',
        "second  2.5",
    ]


@given(
    st.lists(
        st.dictionaries(st.text(), st.text() | st.integers(), min_size=1), min_size=1
    ),
    st.integers(20, 100),
)
def test_a_table_is_never_wider_than_the_terminal(rows, room):
    names = list({name: None for row in rows for name in row})
    assert max(map(width, table(names, rows, room))) <= room

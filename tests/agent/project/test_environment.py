import os
from unittest import mock

import pytest

from plasmkit import PlasmError
from plasmkit.agent.project.environment import database_url, load_env
from plasmkit.agent.project.roots import Roots

URL = "postgresql://127.0.0.1/x"


@pytest.fixture(autouse=True)
def _own_environment():
    with mock.patch.dict(os.environ, {"REAL": "real"}, clear=True):
        yield


def test_files_as_people_save_them(tmp_path):
    lines = [
        "\ufeffexport A=1",
        "# a comment",
        'B = "two # words"  # why',
        "C='${A}$x'",
        "D=${A}-${REAL}",
        "E=shared",
        "REAL=file",
    ]
    (tmp_path / ".env").write_bytes("\r\n".join(lines).encode())
    (tmp_path / ".env.local").write_text("E=local\n")
    load_env(Roots(tmp_path, tmp_path / "agent"))
    values = [os.environ[key] for key in [*"ABCDE", "REAL"]]
    assert values == ["1", "two # words", "${A}$x", "1-real", "local", "real"]


@pytest.mark.parametrize(
    ("data", "words"),
    [(b'A=1\n\nB="secret\n', r"\.env:3: "), ("A=1".encode("utf-16"), "UTF-8")],
)
def test_a_bad_file_is_named_and_sets_nothing(tmp_path, data, words):
    (tmp_path / ".env").write_bytes(data)
    with pytest.raises(PlasmError, match=words) as caught:
        load_env(Roots(tmp_path, tmp_path / "agent"))
    assert "secret" not in str(caught.value) and "A" not in os.environ


@pytest.mark.parametrize("value", ["${UNSET}", '"http://${UNSET}/v1"', "${BLANK}"])
def test_a_line_that_needs_a_missing_variable_is_an_error(tmp_path, value):
    (tmp_path / ".env").write_text(f"BLANK=\n\nPLASM_SHOP_BASE_URL={value}\n")
    words = r"\.env:3: PLASM_SHOP_BASE_URL needs (UNSET|BLANK)"
    with pytest.raises(PlasmError, match=words):
        load_env(Roots(tmp_path, tmp_path / "agent"))
    assert set(os.environ) - {"PYTEST_CURRENT_TEST"} == {"REAL"}


def test_but_not_if_it_has_a_default_or_is_overridden(tmp_path):
    lines = "BLANK=\nA=${UNSET:-a}\nB=${BLANK:-b}${BLANK}\nC=${UNSET}\nREAL=${UNSET}\n"
    (tmp_path / ".env").write_text(lines)
    (tmp_path / ".env.local").write_text("C=c\n")
    load_env(Roots(tmp_path, tmp_path / "agent"))
    assert [os.environ[key] for key in [*"ABC", "REAL"]] == ["a", "b", "c", "real"]


@pytest.mark.parametrize(
    ("variables", "url"),
    [
        ({"DATABASE_URL": URL}, None),
        ({"PLASM_STATE_BACKEND": "postgres", "DATABASE_URL": URL}, URL),
        ({"PLASM_DATABASE_URL": URL}, URL),
        ({"PLASM_WORKFLOW_WORLD": "postgres", "WORKFLOW_POSTGRES_URL": URL}, URL),
        ({"PLASM_STATE_BACKEND": "blob"}, "blob://"),
        ({"VERCEL": "1"}, "blob://"),
        ({"VERCEL": "1", "VERCEL_ENV": "development"}, None),
        ({"VERCEL": "1", "PLASM_DATABASE_URL": "postgres://a"}, "postgres://a"),
        ({"PLASM_STATE_BACKEND": "kv", "KV_URL": "rediss://a"}, "rediss://a"),
        ({"PLASM_STATE_BACKEND": "kv", "REDIS_URL": "redis://b"}, "redis://b"),
        ({"REDIS_URL": "redis://b"}, None),
    ],
)
def test_the_database(variables, url):
    os.environ.update(variables)
    assert database_url() == url


@pytest.mark.parametrize(
    ("backend", "words"),
    [("kv", "KV_URL or REDIS_URL"), ("postgres", "URL"), ("x", "fs")],
)
def test_backends_that_cannot_work(backend, words):
    os.environ["PLASM_STATE_BACKEND"] = backend
    with pytest.raises(PlasmError, match=words):
        database_url()

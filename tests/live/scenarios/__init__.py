"""Each `scenario_*` function takes a `World`, and is played sync and then async."""

import base64
import contextlib
import time

import pytest

from plasmkit import ApiError


def column(rows, field):
    return [getattr(row, field) for row in rows]


def label_names(row):
    return [label["name"] for label in row.model_dump()["labels"]]


def encoded(text):
    return base64.b64encode(text.encode()).decode()


@contextlib.contextmanager
def refused(status):
    with pytest.raises(ApiError) as caught:
        yield
    assert caught.value.status == status


def eventually(condition):
    """Wait for something that Gitea does in the background."""
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "Gitea never caught up"
        time.sleep(0.1)

"""`python -m benchmarks.issue_page LIBRARY FOLDER` prints what a page of issues costs."""

from __future__ import annotations

import json
import sys
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from statistics import median
from typing import Any

import httpx2

from .by_hand import BASE, transport
from .measure import per_call


def _plasmkit(page: Any) -> Callable[[int], Any]:
    http = httpx2.Client(transport=transport(page))
    client = import_module("generated.github").Client
    issues = client(token="t" * 9, base_url=BASE, http_client=http).issues
    return lambda _: issues.list_for_repo(owner="o", repo="r").take(100)


def _githubkit(page: Any) -> Callable[[int], Any]:
    through = transport(page, import_module("httpx"))
    client = import_module("githubkit").GitHub
    github = client("t", base_url=BASE, transport=through, http_cache=False).__enter__()
    return lambda _: github.rest.issues.list_for_repo("o", "r").parsed_data


if __name__ == "__main__":
    library, work = sys.argv[1:]
    sys.path.insert(0, work)
    connect = {"plasmkit": _plasmkit, "githubkit": _githubkit}[library]
    read = connect(json.loads(Path(work, "issues.json").read_bytes()))
    assert [issue.number for issue in read(0)] == list(range(1, 101))
    assert read(0)[99].user.login
    timed = per_call(10, read)
    print(median(timed() for _ in range(7)))

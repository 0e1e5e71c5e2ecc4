"""Arguments that several commands share."""

from __future__ import annotations

import argparse
import contextlib
import re
from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING

from ..catalog.sources import Source, find
from .dispatch import UsageError

if TYPE_CHECKING:
    import httpx2


def add_catalogs(parser: argparse.ArgumentParser, nargs: str = "+") -> None:
    parser.add_argument(
        "catalogs",
        metavar="CATALOG",
        nargs=nargs,
        type=Path,
        help="a catalog's directory, or a folder of them",
    )


def one_catalog(path: Path) -> Source:
    source, *others = find([path])
    if others:
        raise UsageError(
            f"{path} holds {len(others) + 1} catalogs; name one, such as {source.path}"
        )
    return source


def add_project(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "project",
        metavar="DIR",
        nargs="?",
        type=Path,
        help="the project (default: the one that the current directory is in)",
    )


def add_base_url(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--base-url",
        metavar="URL",
        action="append",
        default=[],
        help="where the API is; ID=URL for one of several catalogs",
    )


def base_urls_by_catalog(
    base_urls: list[str], ids: Collection[str], default: str | None = None
) -> dict[str | None, str]:
    """Reads each `--base-url`. One without `ID=` is put under `default`."""
    urls: dict[str | None, str] = {}
    for given in base_urls:
        match = re.fullmatch(r"([^=:/]+)=(.*)", given, re.DOTALL)
        id, url = match.groups() if match else (default, given)
        if id is not None and id not in ids:
            known = ", ".join(ids)
            raise UsageError(f"--base-url: no catalog is called `{id}`; use {known}")
        if id in urls:
            raise UsageError(f"--base-url is given twice{f' for {id}' if id else ''}")
        urls[id] = url
    return urls


def http_url(option: str, text: str) -> httpx2.URL:
    """Parses an option's URL. The error does not quote it, as it may hold a secret."""
    import httpx2

    from ..runtime.http.servers import is_http

    with contextlib.suppress(httpx2.InvalidURL, ValueError):
        if is_http(url := httpx2.URL(text.strip())) and (url.port or 0) in range(65536):
            return url
    raise UsageError(f"{option}: expected an http:// or https:// URL")

"""The tracker API's replies, and the careful hand-written client that calls are set against."""

from __future__ import annotations

import json
from datetime import datetime
from typing import Any, Literal

import httpx2
from pydantic import AliasPath, BaseModel, ConfigDict, Field, TypeAdapter

BASE = "http://127.0.0.1:9/v1"
HEADERS = {"Authorization": "Bearer benchmark-token"}


class Ticket(BaseModel):
    id: int
    title: str
    body: str | None = None
    state: Literal["open", "closed"]
    locked: bool | None = None
    comments: int | None = None
    score: float | None = None
    labels: list[str] | None = None
    author: str | None = Field(None, validation_alias=AliasPath("user", "login"))
    created_at: datetime


TICKETS = TypeAdapter(list[Ticket])


def ticket(number: int) -> dict[str, Any]:
    return {
        "id": number,
        "title": f"Gear {number} slips under load",
        "body": "It slips whenever the crank is turned by more than a quarter.",
        "state": "open",
        "locked": False,
        "comments": number % 7,
        "score": number / 8,
        "labels": ["bug", "engine"],
        "user": {"login": "tester", "id": 1},
        "created_at": f"2026-03-01T09:{number % 60:02}:00Z",
    }


class Label(BaseModel):
    model_config = ConfigDict(extra="allow")

    id: int
    name: str
    color: str


class Reviewer(BaseModel):
    model_config = ConfigDict(extra="allow")

    login: str
    role: Literal["owner", "member"]
    full_name: str | None = Field(None, alias="fullName")


class Change(BaseModel):
    id: int
    title: str
    labels: list[Label]
    reviewer: Reviewer | None = None
    created_at: datetime


CHANGES = TypeAdapter(list[Change])


def change(number: int) -> dict[str, Any]:
    return ticket(number) | {
        "labels": [
            {"id": 1, "name": "bug", "color": "ee0701", "exclusive": False},
            {"id": 2, "name": "engine", "color": "84b6eb", "exclusive": True},
        ],
        "reviewer": {"login": "tester", "role": "member", "fullName": None, "id": 1},
    }


def transport(body: Any, library: Any = httpx2) -> Any:
    """Answers every request with the same JSON, from memory."""
    content = json.dumps(body).encode()
    headers = {"content-type": "application/json"}
    return library.MockTransport(
        lambda request: library.Response(200, headers=headers, content=content)
    )


def client(body: Any) -> httpx2.Client:
    return httpx2.Client(base_url=BASE, headers=HEADERS, transport=transport(body))


def page_query(number: int) -> dict[str, str | int]:
    return {"state": "open", "page": number, "per_page": 100}

"""Reads a path as a sequence of words and variables, and knows which words are verbs."""

from __future__ import annotations

import re
from functools import cache
from typing import TypeAlias

from .operations import Operation
from .words import VARIABLE, words

Route: TypeAlias = tuple[str, ...]
"""`/repos/{owner}/{repo}.json` is `("repos", ANY, ANY)`, and `/chat.post` has two words."""

ANY = "{}"
NOISE = re.compile(
    r"api|apis|rest|v|\d{4}-\d\d(?:-\d\d)?|v?\d+(?:(?:alpha|beta|_)\d*)?"
)
_SELF = {"me": "my", "self": "my"}

# fmt: off
VERBS = frozenset({
    "abort", "accept", "activate", "add", "adopt", "append", "apply", "approve",
    "archive", "assign", "attach", "authorize", "ban", "block", "cancel", "capture",
    "change", "check", "clear", "clone", "close", "compare", "complete", "conceal",
    "confirm", "consume", "contains", "convert", "copy", "create",
    "deactivate", "delete", "destroy", "detach", "disable", "disconnect", "dismiss", "dispatch",
    "download", "edit", "enable", "execute", "expire", "fetch", "find", "follow",
    "generate", "get", "grant", "import", "invite", "join", "leave", "link", "list",
    "lock", "login", "logout", "mark", "merge", "migrate", "modify", "move", "pause",
    "pin", "poll", "publicize", "publish", "query", "refresh", "register", "reject",
    "remove", "rename", "render", "reorder", "replace", "rerun", "reset", "resolve",
    "restart", "restore", "resume", "retrieve", "retry", "revoke", "rotate", "run",
    "save", "search", "seek", "send", "set", "skip", "start", "stop", "submit",
    "subscribe", "sync", "test", "toggle", "transfer", "translate", "trigger",
    "unarchive", "unassign", "unban", "unblock", "undismiss", "unfollow", "unlink",
    "unlock", "unpin", "unsubscribe", "update", "upload", "upsert", "validate", "verify",
    "acknowledge", "decline", "finalize", "flush", "purge", "reboot", "redeem", "reopen",
    "resend", "resize", "suspend", "terminate", "undelete", "unpublish", "void",
    "count", "exec", "invalidate", "kill", "logoff", "regenerate", "shutdown", "signout",
})
# The verbs that say that something is changed, and are seldom nouns.
_ACTS = frozenset({
    "abort", "accept", "activate", "add", "approve", "cancel", "clear", "confirm", "create",
    "deactivate", "decline", "delete", "destroy", "disable", "dismiss", "enable", "exec",
    "execute", "flush", "invalidate", "kill", "logoff", "logout", "pause", "publish", "purge",
    "reboot", "redeem", "refresh", "regenerate", "reject", "remove", "rename", "reopen",
    "resend", "reset", "restart", "restore", "resume", "revoke", "rotate", "send", "set",
    "shutdown", "signout", "start", "stop", "submit", "subscribe", "suspend", "sync",
    "terminate", "toggle", "trigger", "unban", "unblock", "unlock", "unpublish",
    "unsubscribe", "update", "acknowledge", "append", "assign", "attach", "deregister",
    "detach", "disconnect", "erase", "expire", "finalize", "insert", "kick", "migrate",
    "modify", "move", "replace", "rerun", "save", "truncate", "unarchive", "unassign",
    "undelete", "unfollow", "uninstall", "unlink", "unpin", "unregister", "upsert", "wipe",
    "withdraw",
})
READING = frozenset({
    "get", "list", "fetch", "retrieve", "query", "search", "find", "filter", "paginate",
})
# fmt: on
LOOKING = READING | {"check", "read", "show", "view", "return", "download", "describe"}
_RUNNING = {"exec", "execute", "send", "start", "submit", "trigger"}
# What generators add to the words of a GET's path to make its id.
_FILLERS = {"get", "using", "api", "retrieve", "read", "list"}
_TWO_WORDS = re.compile(r"\b(log|sign|shut)s? (out|off|down)\b")


def changes_state(operation: Operation, route: Route, alone: bool) -> bool:
    """Whether the document names a GET for a change that it makes.

    `alone` says that the route has no other method. If it has, the GET of a path such as
    `/sync` only reports on what the other one does.
    """
    steps = [_said(" ".join(step)) for step in telling(route)] or [("",)]
    in_path = {word for step in steps for word in step}
    opening = [*_said(operation.summary or operation.description)[:1]]
    opening += [word.removesuffix("s") for word in opening if not operation.summary]
    id = _said(operation.id)
    if {*id} <= in_path | _FILLERS | {*words(operation.path)}:
        id = ()  # It was made from the method and the path, and adds nothing.
    if _ACTS.intersection(opening) and not LOOKING.intersection(id[:1]):
        return True
    # In `deleteView` at `/views/{id}/delete`, the view is a thing.
    if id[:1] == steps[-1] and id[0] in _ACTS and id[1:2] != ("get",):
        id = id[:1]
    if LOOKING.intersection([*id, *opening, *(w.removesuffix("s") for w in opening)]):
        return False
    last = steps[-1][:1] * (alone or steps[-1][0] in ("logout", "signout", "logoff"))
    return bool(_ACTS.intersection([*id[:1], *id[-1:], *last]))


@cache
def _said(text: str) -> tuple[str, ...]:
    return tuple(_TWO_WORDS.sub(r"\1\2", " ".join(words(text))).split())


def asks(operation: Operation, route: Route) -> bool:
    """Whether a POST is named for a way to read, and for no change such as `delete_by_query`."""
    last = {*(telling(route) or [()])[-1]}
    opening = {word.removesuffix("s") for word in words(operation.summary)[:1]}
    acts = _ACTS & (last | opening - _RUNNING)
    return route[-1:] != (ANY,) and bool(last & READING) and not acts


def route_of(operation: Operation) -> Route:
    held = tuple(each.collection for each in operation.parameters)
    return route_of_path(operation.path, *held * any(held))


@cache
def route_of_path(path: str, *collections: str | None) -> Route:
    """A variable that holds `shelves/1/books/2` counts as `books/{}`."""
    held = iter(collections)

    def step(match: re.Match[str]) -> str:
        collection = next(held, None)
        if match[1] == "format" and match.string[: match.start()].endswith("."):
            return "\0"
        return f"{collection}/{ANY}" if collection else ANY

    path = VARIABLE.sub(step, re.split("[?#]", path)[0]).replace(".\0", "")
    # A variable for a file's extension picks a form of the row, and not another row.
    path = re.sub(r"\.\{\}$", ".as", path.removesuffix(".json"))
    return tuple(re.findall(r"\{\}|[^/.:(),='{}]+", path))


@cache
def telling(route: Route) -> tuple[tuple[str, ...], ...]:
    """The words of each step that says something: no variable, version or `api`."""
    return tuple(filter(None, map(_telling_words, route)))


@cache
def _telling_words(step: str) -> tuple[str, ...]:
    own = () if NOISE.fullmatch(step.lower()) else words(step)
    return tuple(_SELF.get(word, word) for word in own)


@cache
def subject(route: Route) -> tuple[str, ...]:
    """The last words that name a thing, and not a way to read it."""
    if "list" in route[-2:] and ANY in route[-2:]:
        return ("list",)
    steps = telling(route)
    things = [step for step in steps if not set(step) <= READING] or steps or [()]
    step = things[-1]
    return step[1:] if len(step) > 1 and step[0] in READING else step


def shared(first: Route, second: Route) -> Route:
    """The start that two routes have in common."""
    differing = (
        i for i, (a, b) in enumerate(zip(first, second, strict=False)) if a != b
    )
    return first[: next(differing, len(second))]


def collections_of(item: Route) -> list[Route]:
    """The route without one or more of its last variables, shortest first."""
    end = len(item)
    while end and item[end - 1] == ANY:
        end -= 1
    return [item[:length] for length in range(end, len(item))]

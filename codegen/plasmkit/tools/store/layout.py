"""The keys of the tools' records. They are a stored format.

An owner is one tenant's share of the toolboxes with one name. Its address is
`TENANT/NAME`, a session's is `TENANT/NAME/ID`, and a plan's or page's adds `/NUMBER`.
A key is a kind and an address:

- `owners`: the symbol table, and the numbers at which a new session's refs start
- `marks`: text that changes with each write to an API
- `sessions`, `plans`, `pages`, `routings`, and `runs` (at `TENANT/RUN_ID`)
- `writes`: the earlier parts of a plan's long write log
- `open`: an empty record for each plan that waits or runs
- `activity`: an empty record for each new plan or lesson, in keys that sort newest first
"""

from __future__ import annotations

from typing import Literal, NamedTuple

from .records import key_part

Kind = Literal[
    "owners",
    "marks",
    "sessions",
    "plans",
    "pages",
    "routings",
    "runs",
    "writes",
    "open",
    "activity",
]
_LAST_MICROSECOND = 10**17 - 1


def key_of(kind: Kind, *address: str | int) -> str:
    return "/".join(map(str, ("tools", kind, *address)))


def address_of(key: str, parts: int | None = None) -> str:
    """The address in a key, or its first parts: 2 are the owner, and 3 the session."""
    return "/".join(key.split("/")[2:][:parts])


def owner_address(tenant: str, name: str) -> str:
    return f"{key_part(tenant)}/{key_part(name)}"


def owner_of(session: str) -> str:
    return session.rpartition("/")[0]


class Activity(NamedTuple):
    """A session was taught or, with a `plan` number, made a plan.

    `conversation` is the `key_part` of the one that asked.
    """

    at: float
    session: str
    plan: int | None = None
    conversation: str = "-"

    @property
    def key(self) -> str:
        tenant, name, id = self.session.split("/")
        age = f"{_LAST_MICROSECOND - round(self.at * 1e6):017}"
        plan = "-" if self.plan is None else self.plan
        return key_of("activity", tenant, age, name, id, plan, self.conversation)

    @classmethod
    def parse(cls, key: str) -> Activity:
        tenant, age, name, id, plan, conversation = address_of(key).split("/")
        at = (_LAST_MICROSECOND - int(age)) / 1e6
        number = None if plan == "-" else int(plan)
        return cls(at, f"{tenant}/{name}/{id}", number, conversation)

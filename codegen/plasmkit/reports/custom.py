"""Says where the functions of a catalog's `custom/` appear in its client."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from ..emit.custom import Addition
from ..emit.package import Spec
from ..emit.specs import Resource


class CustomMember(NamedTuple):
    """`holder` is what a user reaches it by, such as `client.pots` or `models.Pot`."""

    holder: str
    addition: Addition

    @property
    def kind(self) -> str:
        if self.holder.startswith("models.") and self.addition.is_plain:
            return "property"
        return "method"


def custom_members(
    specs: Iterable[Spec], additions: Iterable[Addition]
) -> list[CustomMember]:
    """Those of the async client are held by `async_client`."""
    classes = [
        ("Client", "AsyncClient", ""),
        ("Programs", "AsyncPrograms", ".programs"),
        ("Webhooks", "AsyncWebhooks", ".webhooks"),
    ]
    for spec in specs:
        if isinstance(spec, Resource):
            classes.append((spec.name, spec.async_name, "." + ".".join(spec.path)))
    holders = {name: f"client{path}" for name, _, path in classes}
    holders |= {name: f"async_client{path}" for _, name, path in classes}
    return [
        CustomMember(holders.get(each.owner, f"models.{each.owner}"), each)
        for each in additions
    ]

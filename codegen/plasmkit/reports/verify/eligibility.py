"""Which reads must be left alone."""

from __future__ import annotations

from collections.abc import Collection
from typing import TYPE_CHECKING

from ...ir.kinds import READS
from ...runtime.net.options import Options

if TYPE_CHECKING:
    from ...ir.catalog import Catalog


def objection(
    catalog: Catalog, name: str, options: Options, skipped: Collection[str]
) -> str | None:
    """Why a capability may not be called, if there is a reason."""
    capability = catalog["capabilities"][name]
    mapping = capability["mapping"]
    if capability["kind"] not in READS:
        return "it is a write"
    if name in skipped:
        return "it is skipped"
    if capability["unusable"] is not None:
        return f"it cannot be called: {capability['unusable']}"
    if mapping["transport"] == "view":
        for node in mapping["nodes"]:
            if reason := objection(catalog, node["capability"], options, skipped):
                return f"it uses {node['capability']}, and {reason}"
    if mapping["transport"] != "http":
        return None
    moved = not options.is_home(catalog["base_url"])
    for target in filter(None, (mapping, mapping["response"]["auxiliary"])):
        if target["method"] in ("PUT", "PATCH", "DELETE"):
            return f"it is sent as {target['method']}, which may change something"
        start = "/".join(s if isinstance(s, str) else "" for s in target["path"])
        absolute = start.lower().startswith(("http://", "https://"))
        if moved and absolute and not options.is_home(start):
            return "it goes to a host of its own, not to the base URL that was given"
    return None

"""What is known of a capability before its key and arguments are worked out."""

from __future__ import annotations

from typing import TYPE_CHECKING

from .context import Context
from .documents import Map
from .inputs import Inputs
from .uses import Use

if TYPE_CHECKING:
    from ..ir.capabilities import Argument


class Draft:
    """A capability's declaration, and what its preflight or view adds to its mapping.

    `uses` are their reads of variables, and `named` those that have to be parameters.
    `supplied` are the variables that they bind. Each of `wanted` becomes an argument
    unless something else binds its name. `key_names` gives key parts further names, and
    with `reads_key` the key is taken whatever the mapping does. `gives` is the entity of
    a read's rows.
    """

    def __init__(self, context: Context, name: str, node: Map) -> None:
        self.name = name
        self.node = node
        self.kind: str = node["kind"]
        self.entity = context.entities[node["entity"]]
        self.gives = context.entities.get(node.get("x-result", ""), self.entity)
        self.inputs = Inputs(context, node)
        self.uses: list[Use] = []
        self.named: list[Use] = []
        self.supplied: set[str] = set()
        self.wanted: dict[str, Argument] = {}
        self.key_names: dict[str, list[str]] = {}
        self.reads_key = False
        self.doubtful = node.damaged or node["entity"] in context.doubtful_entities

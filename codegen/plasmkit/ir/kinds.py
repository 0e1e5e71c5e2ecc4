"""Groups of capability kinds."""

GETS = frozenset({"get", "singleton"})
LISTS = frozenset({"query", "search"})
READS = GETS | LISTS

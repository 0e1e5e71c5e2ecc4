"""The names by which a user knows this code: plasmkit's, or those of a package that
carries a copy of it."""

CARRIED = "_plasmkit"
"""The subpackage that holds such a copy."""

MODULE = __name__.rpartition(".")[0].removesuffix(f".{CARRIED}")
"""Where the public names are imported from."""


def distribution(module: str = MODULE) -> str:
    """The name by which a module is installed."""
    return module.rpartition(".")[2].strip("_").replace("_", "-")

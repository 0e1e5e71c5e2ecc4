"""The committed list of public names. Run this module to add the new ones to it."""

import sys
from pathlib import Path

from tests.compatibility.surface import surface

FILE = Path(__file__).with_name("public.txt")
REFRESH = "python -m tests.compatibility.listing"
_HEADING = f"# What plasmkit promises. `{REFRESH}` adds to it.\n"


def read(file=FILE):
    lines = (line.split() for line in file.read_text("utf-8").splitlines()[1:])
    return {name: frozenset(facts) for name, *facts in lines}


def breaks(listed, today):
    found = []
    for name, facts in listed.items():
        if name not in today:
            found.append(f"{name} was removed")
        elif lost := facts - today[name]:
            found.append(f"{name} changed incompatibly: it lost {_joined(lost)}")
    for name in today.keys() - listed.keys():
        owner, bracket, _ = name.partition("(")
        if bracket and owner in listed and "optional" not in today[name]:
            found.append(f"{name} is new and required, which is incompatible")
    return sorted(found)


def additions(listed, today):
    return sorted(name for name in today if today[name] != listed.get(name))


def refresh(today, file=FILE):
    """Gives the breaks, and then leaves the list as it is."""
    if not (broken := breaks(read(file), today)):
        lines = (f"{name}  {_joined(today[name])}".rstrip() for name in sorted(today))
        file.write_text(_HEADING + "\n".join(lines) + "\n", "utf-8")
    return broken


def _joined(facts):
    return " ".join(sorted(facts))


if __name__ == "__main__":
    sys.exit("\n".join(refresh(surface())) or 0)

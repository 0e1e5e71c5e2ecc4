"""How long `plasmkit build` takes."""

from __future__ import annotations

import itertools
import shutil
from collections.abc import Iterator
from pathlib import Path

from . import measure, synthetic
from .table import Line
from .workspace import CORPUS, PYTHON, build, mended_pokeapi, peer_build


def lines(work: Path) -> Iterator[Line]:
    catalog, out = work / "pokeapi", work / "clients"
    shutil.copytree(CORPUS / "catalogs/pokeapi", catalog, copy_function=shutil.copyfile)
    catalog.chmod(0o755)
    document = mended_pokeapi(work)
    mappings, edits = catalog / "mappings.yaml", itertools.count()
    original = mappings.read_text("utf-8")
    assert "value: berry\n" in original

    def edited() -> float:
        changed = original.replace("value: berry\n", f"value: berry{next(edits)}\n", 1)
        mappings.write_text(changed, "utf-8")
        return build(catalog, out).seconds

    build(catalog, out)
    samples = measure.interleave(
        5,
        {
            "cold": lambda: _cold(catalog, work / "cold").seconds,
            "against": lambda: peer_build(document, work / "peer").seconds,
            "edited": edited,
        },
    )
    title = "Cold build of PokéAPI, against openapi-python-client"
    yield Line(title, samples | {"it": samples["cold"]}, 0.35)
    title = "Rebuild after a mapping edit, against the same"
    yield Line(title, samples | {"it": samples["edited"]}, 0.12)

    sides = {
        "it": lambda: build(catalog, out).seconds,
        "against": lambda: measure.run([PYTHON, "-c", "pass"], work).seconds,
    }
    title = "Rebuild with nothing changed, against `python -c pass`"
    yield Line(title, measure.interleave(41, sides), 4)
    yield from _scaling(work)


def _scaling(work: Path) -> Iterator[Line]:
    costs: dict[str, list[measure.Cost]] = {"it": [], "against": []}
    large = synthetic.write_catalog(work / "large", 2000)
    small = synthetic.write_catalog(work / "small", 200)
    for _ in range(3):
        for side, catalog in ("it", large), ("against", small):
            costs[side].append(_cold(catalog, work / "cold"))
    title = "Cold build of 2,000 capabilities, against 200"
    yield Line(title, {s: [c.seconds for c in costs[s]] for s in costs}, 11)
    peaks = {s: [float(c.peak_bytes) for c in costs[s]] for s in costs}
    yield Line("The same, peak memory", peaks, 11, "bytes")


def _cold(catalog: Path, out: Path) -> measure.Cost:
    shutil.rmtree(out, ignore_errors=True)
    return build(catalog, out)

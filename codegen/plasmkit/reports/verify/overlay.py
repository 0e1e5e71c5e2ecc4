"""Builds the overlay that fixes the drift: applies fixes, compiles, and verifies again."""

from __future__ import annotations

import codecs
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from ...builder.checking import check
from ...catalog.reader import read_text
from ...catalog.report import Report
from ...catalog.sources import Source
from ...openapi.yaml_text import yaml_text
from ...runtime.calls.operation import Api
from ...runtime.connection import Connection
from ...values.documents import map_texts
from .findings import Finding, Outcome
from .fixes import Editor, is_overlay
from .runner import RunOptions, Verifier
from .traffic import Traffic
from .yaml_edit import rewritten

if TYPE_CHECKING:
    from ...ir.catalog import Catalog

_MAX_ROUNDS = 6


class FixedOverlay(NamedTuple):
    """`remaining` is the drift that is still there with the overlay applied, and
    `changed` says whether anything was mended."""

    text: str
    changed: bool
    remaining: list[Finding]


def mend(
    source: Source,
    outcome: Outcome,
    connection: Connection,
    traffic: Traffic,
    run_options: RunOptions,
) -> FixedOverlay:
    """A mend may bring more rows to light, so the mended catalog is surveyed in turn.

    That sends only the requests which are new, from what is left of the budget.
    """
    editor = original = Editor(source)
    for _ in range(_MAX_ROUNDS):
        mended = _apply(source, editor, outcome.drift)
        if mended is None or mended[0].overlay() == editor.overlay():
            break
        editor, catalog = mended
        again = Connection(Api(catalog), connection.session, connection.given)
        outcome = Verifier(again, traffic, run_options).run()
    present = (editor.file and read_text(editor.file, Report())) or ""
    if editor is original and present.strip():
        return FixedOverlay(present, False, outcome.drift)
    written = set(_texts([original.domain, original.mappings, original.overlay()]))
    secrets = connection.session.options.secrets

    def scrub(text: str) -> str:
        """What the catalog said stays, even if a secret happens to be part of it."""
        return text if text in written else secrets.scrub(text)

    overlay = map_texts(editor.overlay(), scrub) or {"domain": {}}
    return FixedOverlay(
        rewritten(present, overlay), editor is not original, outcome.drift
    )


def overlay_file(source: Source) -> Path:
    """Where the catalog's overlay is, or would be."""
    present = (file for file in source.files if is_overlay(source, file))
    return next(present, source.path / "overlay.yaml")


def save(file: Path, text: str) -> None:
    """Replaces the file whole or not at all. It keeps its mode and its line ends."""
    file = file.resolve()
    old = file.read_bytes() if file.exists() else b""
    encoding = "utf-8-sig" if old.startswith(codecs.BOM_UTF8) else "utf-8"
    with tempfile.TemporaryDirectory(dir=file.parent, prefix=".plasmkit-") as folder:
        new = Path(folder, file.name)
        new.write_text(text, encoding, newline="\r\n" if b"\r\n" in old else "\n")
        if file.exists():
            shutil.copymode(file, new)
        new.replace(file)


def _apply(
    source: Source, editor: Editor, findings: list[Finding]
) -> tuple[Editor, Catalog] | None:
    """With as many of the mends as leave the catalog sound, or None if that is none."""
    if not (findings := [finding for finding in findings if finding.fixes]):
        return None
    trial = editor.copy()
    for finding in findings:
        for change in finding.fixes:
            change(trial)
    if catalog := _compiled(source, trial):
        return trial, catalog
    if not (half := len(findings) // 2):
        return None
    first = _apply(source, editor, findings[:half])
    return _apply(source, first[0] if first else editor, findings[half:]) or first


def _compiled(source: Source, editor: Editor) -> Catalog | None:
    with tempfile.TemporaryDirectory() as folder:
        overlay = Path(folder, "overlay.yaml")
        overlay.write_text(_text(editor.overlay()), encoding="utf-8")
        files = [file for file in source.files if not is_overlay(source, file)]
        if files == [source.path]:
            files = [shutil.copyfile(source.path, Path(folder, "domain.yaml"))]
        return check(source._replace(files=(*files, overlay))).catalog


def _text(overlay: dict[str, Any]) -> str:
    return yaml_text(overlay or {"domain": {}}, 1)


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list | tuple):
        for each in value.items() if isinstance(value, dict) else value:
            yield from _texts(each)

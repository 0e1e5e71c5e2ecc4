"""A user's project folder, with small catalogs and ways to run the command line in it."""

import contextlib
import io
import signal
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from plasmkit.cli import main

PLASMKIT = [sys.executable, "-m", "plasmkit"]

DOMAIN = """\
version: 1
http_backend: http://127.0.0.1:9
values:
  text: {{type: string, string_semantics: short}}
entities:
{entities}capabilities:
{capabilities}"""
ENTITY = """\
  {name}:
    id_field: tag
    description: {description}
    fields:
      tag: {{value_ref: text, required: true}}
"""
CAPABILITY = "  {lower}_get: {{kind: get, entity: {name}}}\n"
MAPPING = """\
{lower}_get:
  method: GET
  path: [{{type: literal, value: {lower}s}}, {{type: var, name: id}}]
"""


class Run(NamedTuple):
    status: int
    out: str
    err: str


def tree(folder):
    """Every file's bytes by its relative path, less what Python and the build cache."""
    paths = (p for p in Path(folder).rglob("*") if "__pycache__" not in p.parts)
    return {
        p.relative_to(folder).as_posix(): p.read_bytes() for p in paths if p.is_file()
    }


def stamps(folder):
    """Differs after anything under `folder` is written, even with the same bytes."""
    paths = [Path(folder), *Path(folder).rglob("*")]
    return {p: (p.lstat().st_ino, p.lstat().st_mtime_ns) for p in paths}


def edit(path, old, new):
    text = path.read_text(encoding="utf-8")
    assert old in text
    path.write_text(text.replace(old, new, 1), encoding="utf-8")


class Project:
    def __init__(self, root):
        self.root = root
        self.out = root / "generated"

    def catalog(
        self, name="hives", entities=("Hive",), description="A box.", folder="catalogs"
    ):
        """Writes a valid catalog, and returns its domain.yaml."""

        def each(template):
            return "".join(
                template.format(name=e, lower=e.lower(), description=description)
                for e in entities
            )

        directory = self.root / folder / name
        directory.mkdir(parents=True, exist_ok=True)
        domain = DOMAIN.format(entities=each(ENTITY), capabilities=each(CAPABILITY))
        (directory / "mappings.yaml").write_text(each(MAPPING), encoding="utf-8")
        (directory / "domain.yaml").write_text(domain, encoding="utf-8")
        return directory / "domain.yaml"

    def run(self, *words):
        """Runs `plasmkit` in this process, which is much quicker than `spawn`."""
        out, err = io.StringIO(), io.StringIO()
        with (
            contextlib.chdir(self.root),
            contextlib.redirect_stdout(out),
            contextlib.redirect_stderr(err),
        ):
            try:
                status = main([str(word) for word in words])
            except SystemExit as stop:
                status = stop.code
        return Run(status, out.getvalue(), err.getvalue())

    def build(self, *words):
        run = self.run("build", *words)
        assert run.status == 0, run
        return run

    def spawn(self, *words, **options):
        usual = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        # A shell's background job ignores Ctrl-C, and its children would too. Otherwise
        # do without `preexec_fn`, which takes a slow fork of this large process.
        if signal.getsignal(signal.SIGINT) == signal.SIG_IGN:
            usual["preexec_fn"] = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
        return subprocess.Popen([*PLASMKIT, *words], cwd=self.root, **usual | options)

    def python(self, *words):
        done = subprocess.run(
            [sys.executable, *words], cwd=self.root, capture_output=True, text=True
        )
        return Run(done.returncode, done.stdout, done.stderr)

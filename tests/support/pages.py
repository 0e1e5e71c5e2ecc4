"""The manual's examples, as scripts that can be run.

A page's `python` blocks make one script. A `text` block straight after one is what it
prints. A word after `python` names the real server that the block needs.
"""

import os
import re
from pathlib import Path

from examples.bookshop.server import serve
from tests.support.forks import run_script

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]

_BLOCK = re.compile(
    r"^```python ?(\w*)\n(.*?)^```\n(?:\n```text\n(.*?)^```\n)?", re.M | re.S
)
_BREAK = "\x1e"
_passed = set()


def examples(page, server=""):
    """Each block's code, and what it prints if the page says."""
    found = _BLOCK.finditer(page.read_text(encoding="utf-8"))
    return [(m[2], m[3]) for m in found if m[1] == server]


def run_examples(blocks, folder, **environment):
    Path(folder, "catalogs").symlink_to(ROOT / "catalogs")
    script = Path(folder, "examples_of_page.py")
    script.write_text(f"\nprint(end={_BREAK!r})\n".join(code for code, _ in blocks))
    environment = os.environ | {"PYTHONPATH": str(ROOT)} | environment
    done = run_script(script, cwd=folder, env=environment)
    assert done.returncode == 0, done.stderr
    for (code, expected), printed in zip(
        blocks, done.stdout.split(_BREAK), strict=True
    ):
        assert expected in (None, printed), f"{code}\nprinted:\n{printed}"


def run_on_bookshop(page, folder):
    """Examples that passed are not run again: the last release's are often the same."""
    if (blocks := tuple(examples(page))) not in _passed:
        with serve() as url:
            run_examples(blocks, folder, PLASM_BOOKSHOP_BASE_URL=url)
        _passed.add(blocks)

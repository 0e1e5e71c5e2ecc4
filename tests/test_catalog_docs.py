"""The tutorial and the references on catalogs are true."""

import json
import os
import re
import runpy
import shlex
import subprocess
import sys

import pytest

from examples.bookshop.server import serve
from plasmkit.catalog import compiler, documents, sources
from plasmkit.catalog.rules import RULES
from tests.support.checkers import mypy_cache
from tests.support.generate import compile_catalog, generate_from
from tests.support.pages import ROOT
from tests.support.scripted import Script

SCHEMAS = ROOT / "codegen/plasmkit/catalog/schemas"
FENCED = re.compile(r"^```(\w*).*\n((?s:.*?))^```\n", re.M)


def page(name):
    return next((ROOT / "docs").rglob(f"{name}.md")).read_text("utf-8")


def blocks(name, language):
    return [text for kind, text in FENCED.findall(page(name)) if kind == language]


def session(text, prompt):
    """Each command of a transcript, with what follows it."""
    return [step.partition("\n")[::2] for step in f"\n{text}".split(f"\n{prompt}")[1:]]


def apply_diff(folder, diff):
    heading, _, hunks = diff.partition("\n")
    path = folder / heading.removeprefix("--- ")
    text = path.read_text()
    for hunk in hunks.split("@@\n"):
        lines = hunk.splitlines(keepends=True)
        old, new = ("".join(x[1:] for x in lines if x[0] != sign) for sign in "+-")
        assert text.count(old) == 1, old
        text = text.replace(old, new)
    path.write_text(text)


def run_command(command, shown, folder, env):
    program, *arguments = shlex.split(command)
    module = [] if program == "python" else ["-m", program]
    done = subprocess.run(
        [sys.executable, *module, *arguments],
        cwd=folder,
        env=os.environ | env,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    finds_faults = program == "mypy" or arguments[0] == "check"
    assert done.returncode == finds_faults, done.stdout
    if shown:
        pattern = ".*".join(map(re.escape, shown.strip().split("...")))
        assert re.fullmatch(pattern, done.stdout.strip(), re.S), done.stdout


def test_the_tutorial_can_be_followed(tmp_path):
    with serve() as url, mypy_cache() as env:
        env["PLASM_SHOP_BASE_URL"] = url
        for language, text in FENCED.findall(page("first-catalog")):
            if language in ("yaml", "python"):
                path = tmp_path / text.partition("\n")[0].removeprefix("# ")
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(text)
            elif language == "diff":
                apply_diff(tmp_path, text)
            elif language == "console":
                for command, shown in session(text, "$ "):
                    run_command(command, shown, tmp_path, env)
    assert (tmp_path / "generated/shop/resources/order.py").exists()


WHOLE, *OVERLAYS = blocks("catalog", "yaml")


@pytest.mark.parametrize("overlay", ["", *OVERLAYS], ids=range(len(OVERLAYS) + 1))
def test_the_formats_examples_compile_cleanly(overlay, tmp_path):
    (tmp_path / "domain.yaml").write_text(WHOLE, "utf-8")
    (tmp_path / "overlay.yaml").write_text(overlay, "utf-8")
    assert compiler.load(*sources.find([tmp_path])).diagnostics == []


def keys_and_choices(schema):
    if isinstance(schema, list):
        for each in schema:
            yield from keys_and_choices(each)
    elif isinstance(schema, dict):
        for keyword, value in schema.items():
            if keyword == "enum":
                yield from (choice for choice in value if isinstance(choice, str))
            elif keyword in ("properties", "$defs"):
                yield from value if keyword == "properties" else ()
                yield from keys_and_choices(list(value.values()))
            elif keyword != "examples":
                yield from keys_and_choices(value)


@pytest.mark.parametrize("name", ["domain", "mappings"])
def test_the_format_reference_names_every_key_and_choice(name):
    schema = json.loads((SCHEMAS / f"{name}.schema.json").read_bytes())
    wanted = set(keys_and_choices(schema))
    assert {"x-error", "eq", "type", "array"} <= wanted
    spans = re.findall("`([^`]+)`", FENCED.sub("", page("catalog")))
    assert wanted - set(re.findall(r"[\w-]+", " ".join(spans))) == set()


def test_the_stated_limits_are_the_compilers():
    table = page("catalog").partition("### Limits")[2].partition("\n## ")[0]
    stated = re.findall(r"(\d[\d,]*)( MiB)?", table)
    numbers = [int(n.replace(",", "")) << (20 if mib else 0) for n, mib in stated]
    actual = [
        value for name, value in vars(documents).items() if name.startswith("MAX_")
    ]
    assert sorted(numbers) == sorted(actual)


def test_the_editor_line_leads_to_a_schema():
    (path,) = re.findall(r"\$schema=(\S+)", page("catalog"))
    assert (ROOT / "catalogs/bookshop" / path).resolve().parent == SCHEMAS


def test_the_calls_on_the_wire_send_what_is_shown(tmp_path):
    (text,) = blocks("wire", "yaml")
    catalog = tmp_path / "allotments.yaml"
    catalog.write_text(text)
    script = Script(generate_from(tmp_path, catalog), "sync")
    calls = session("".join(blocks("wire", "pycon")), ">>> ")
    assert calls
    for call, shown in calls:
        eval(call, {"client": script.reply([]).client()})
        sent = f"{script.targets[-1]} {script.requests[-1].content.decode()}"
        assert sent.strip() == shown.strip()


def part_of(whole, shown):
    """As much of `whole` as `shown` has members for."""
    if not isinstance(shown, dict):
        return whole
    return {key: part_of(whole[key], value) for key, value in shown.items()}


def test_the_ir_reference_shows_a_real_ir():
    ir = compile_catalog(ROOT / "catalogs/bookshop")
    (shown,) = map(json.loads, blocks("ir", "json"))
    assert part_of(ir["capabilities"]["book_get"], shown) == shown
    table = page("ir").partition("## Shape")[2].partition("\n## ")[0]
    members = " ".join(re.findall(r"^\| (.*?) \|", table, re.M))
    assert set(re.findall(r"`(\w+)`", members)) == ir.keys()


def test_the_diagnostics_page_is_fresh():
    render = runpy.run_path(str(ROOT / "scripts/diagnostics_page.py"))["render"]
    assert page("diagnostics") == render(), "run: python scripts/diagnostics_page.py"


def test_the_diagnostics_page_has_the_command_lines_own_codes():
    files = (ROOT / "codegen/plasmkit/cli").rglob("*.py")
    source = "".join(path.read_text("utf-8") for path in files)
    own = set(re.findall(r'Diagnostic\(\s*"\w+",\s*"(.+?)"', source))
    listed = set(re.findall("^### (.+)", page("diagnostics"), re.M))
    assert listed == own | RULES.keys()

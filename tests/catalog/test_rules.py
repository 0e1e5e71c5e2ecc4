import re
from pathlib import Path

import pytest

import plasmkit.catalog
from plasmkit.catalog.rules import BASE, RULES


def files(example):
    data = None if example.text is None else example.text.encode(example.encoding)
    return {**BASE, example.file: data}


@pytest.mark.parametrize("code", RULES)
def test_the_bad_example_gives_the_diagnostic_and_no_other(code, compile_files):
    rule = RULES[code]
    catalog, diagnostics = compile_files(files(rule.bad))
    assert [(d.severity, d.code) for d in diagnostics] == [(rule.severity, code)]
    assert (catalog is None) == (rule.severity == "error")


@pytest.mark.parametrize("code", RULES)
def test_the_good_example_gives_none(code, compile_files):
    catalog, diagnostics = compile_files(files(RULES[code].good))
    assert diagnostics == []
    assert catalog is not None


def test_every_code_in_the_compiler_has_a_rule():
    folder = Path(plasmkit.catalog.__file__).parent
    source = "".join(path.read_text("utf-8") for path in folder.glob("*.py"))
    used = re.findall(r'(?:report\.add|report\.unknown|_Refused)\(\s*"(.+?)"', source)
    assert used
    assert set(used) <= RULES.keys()

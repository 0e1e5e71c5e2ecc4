from pathlib import Path

import pytest

LINES = Path(__file__).with_name("mistakes.txt").read_text("utf-8").splitlines()


@pytest.mark.parametrize("line", [line for line in LINES if line[0] != "#"])
def test_one_mistake_gives_one_diagnostic_at_its_place(line, overlaid):
    code, rest = line.split(" ", 1)
    marked, _, offered = rest.partition(" => ")
    text = marked.replace("«", "").replace("»", "")
    catalog, diagnostics = overlaid(text)
    assert [d.code for d in diagnostics] == [code], diagnostics
    (found,) = diagnostics
    start, end = marked.index("«"), marked.index("»")
    assert (Path(found.file).name, found.source) == ("overlay.yaml", text)
    assert (found.line, found.column, found.length) == (1, start + 1, end - start - 1)
    assert (catalog is None) == (found.severity == "error")
    if offered:
        assert found.suggestion == f"did you mean `{offered}`?"


def test_all_mistakes_come_in_one_run_in_order(apiary_files, compile_files):
    domain = (
        apiary_files["domain.yaml"]
        .replace(
            "hive_get: {kind: get, entity: Hive}", "hive_get: {kind: gt, entity: Hiv}"
        )
        .replace("id_field: slot", "id_field: slt")
        .replace("type: int,", "type: integr,")
    )
    mappings = apiary_files["mappings.yaml"].replace("method: DELETE", "method: REMOVE")
    _, diagnostics = compile_files({"domain.yaml": domain, "mappings.yaml": mappings})
    assert [
        (Path(d.file).stem, d.source[d.column - 1 :][: d.length]) for d in diagnostics
    ] == [
        ("domain", "integr"),
        ("domain", "slt"),
        ("domain", "gt"),
        ("domain", "Hiv"),
        ("mappings", "REMOVE"),
    ]


def test_a_syntax_error_does_not_hide_the_other_file(apiary_files, compile_files):
    mappings = apiary_files["mappings.yaml"].replace("method: DELETE", "method: REMOVE")
    _, diagnostics = compile_files({"domain.yaml": "a: [", "mappings.yaml": mappings})
    assert [d.code for d in diagnostics] == ["yaml-syntax", "unknown-choice"]


def test_a_misspelt_section_is_not_blamed_at_every_use(apiary_files, compile_files):
    domain = apiary_files["domain.yaml"].replace("\nvalues:", "\nvaleus:")
    catalog, diagnostics = compile_files({**apiary_files, "domain.yaml": domain})
    assert catalog is None
    assert [d.code for d in diagnostics] == ["unknown-key", "unknown-value"]


def test_a_mistake_behind_aliases_is_reported_once(apiary_files, compile_files):
    mappings = apiary_files["mappings.yaml"].replace("&id {type: var", "&id {type: vra")
    _, (found,) = compile_files({**apiary_files, "mappings.yaml": mappings})
    assert (found.code, found.line) == ("unknown-choice", 3)


def test_places_count_characters_and_lines_as_an_editor_does(overlaid):
    line = 'domain: {entry_id: "名前🐝", version: three}'
    _, (found,) = overlaid(f'\ufeffx-note: "é\u2028é"\r\n\r\n{line}\r\n')
    assert (found.line, found.column, found.length) == (3, line.index("three") + 1, 5)
    assert found.source == line

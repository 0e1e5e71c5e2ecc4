"""The slips of people who type YAML, or paste it from a document."""

import random
from pathlib import Path

import pytest

from plasmkit import CatalogError
from plasmkit.catalog.compiler import load
from plasmkit.catalog.rules import BASE
from plasmkit.catalog.sources import find

TREE = "domain:\n  entities:\n    Tree:\n"
GET = "mappings:\n  tree_get:\n"
QUERY = "mappings:\n  tree_query:\n"

# An overlay with « where the diagnostic points, its code, and some of its words.
SLIPS = [
    (TREE + "«\ta: 1\n\tb: 1\n\n\tc: 1", "yaml-syntax", "tab, as are lines 5 and 7"),
    (GET + "    method: GET\n     «path: []", "yaml-syntax", "under line 3"),
    (GET + "    method: GET\n   «path: []", "yaml-syntax", "by 2 and line 3 by 4"),
    (GET + "    a: 1\n    method«:GET\n    b: 1", "yaml-syntax", "space after"),
    (GET + "    method«:GET\n    path: []", "yaml-syntax", "space after"),
    (GET + "    a: 1\n    «method = GET\n    b: 1", "yaml-syntax", "no key"),
    (GET + "    a: 1\n    method:«\xa0GET\n    b: 1", "yaml-syntax", "no-break space"),
    (GET + "    a: 1\n    method«： GET\n    b: 1", "yaml-syntax", "fullwidth colon"),
    (GET + "    path:\n      «– {type: var, name: id}", "yaml-syntax", "en dash"),
    (
        GET + "    path:\n      «-{type: var, name: id}",
        "yaml-syntax",
        "space after its `-`",
    ),
    (GET + "    path:\n      {}\n      «- {}", "yaml-syntax", "line 4 is not"),
    (GET + "    body: «{type: var\n    path: []", "yaml-syntax", "not closed"),
    (GET + "    body: {type: var name«: a}", "yaml-syntax", "comma"),
    (TREE + "      description: Note«: tall", "yaml-syntax", "in quotes"),
    (TREE + "      description: «`Tall`", "yaml-syntax", "start with a backquote"),
    (TREE + "      description: «*Very* tall", "yaml-syntax", "start with `*`"),
    (TREE + "      description: 'It'«s tall'", "yaml-syntax", "closing quote"),
    (TREE + '      description: "C:«\\dir"', "yaml-syntax", "single quotes"),
    (TREE + '      description: «"Tall\n      a: b', "yaml-syntax", "never closed"),
    (TREE + '      description: «"Tall\n      a: "b"', "yaml-syntax", "before line 5"),
    ("«```yaml\ndomain:\n```", "yaml-syntax", "code fence"),
    ("«<<<<<<< HEAD\ndomain: {}", "yaml-syntax", "merge conflict"),
    ("«// note\ndomain: {}", "yaml-syntax", "`#`"),
    (TREE + "      «row: {value_ref: text}", "unknown-key", "under `fields`"),
    (TREE + "      «Bud: {fields: {}}", "unknown-key", "entry of `entities`"),
    (QUERY + "    response:\n      «query: {}", "unknown-key", "`tree_query`: indent"),
    (QUERY + "    «items: trees", "unknown-key", "under `response`"),
    ("mappings:\n  «pagination: {}", "unused-mapping", "indent it"),
    (TREE + "      fields: {row: «text}", "wrong-type", "`{value_ref: title}`"),
    ('domain: {version: «"1"}', "wrong-type", "remove the quotes"),
    (
        GET + "    path: «/trees/{id}.json",
        "wrong-type",
        "[{type: literal, value: trees}, {type: var, name: id, suffix: .json}]",
    ),
    (
        GET + "    path: [{type: literal, value: «a/}, {type: var, name: id}]",
        "literal-path",
        "`//`",
    ),
    (TREE + "      fields: {«row\xa0: {value_ref: text}}", "stray-character", "U+00A0"),
    ("domain: {values: {text: {type: «list}}}", "unknown-choice", "`array`"),
    (GET + "    method: «ＧＥＴ", "unknown-choice", "did you mean `GET`"),
    ("domain: {auth: {scheme: bearer_token, env: «$KEY}}", "bad-value", "write `KEY`"),
    (
        "mappings: {tree_update: {body: {type: var, name: «inptu}}}",
        "unbound-variable",
        "`input`",
    ),
    (
        "domain: {capabilities: {tree_query: {parameters: [{name: «yard, value_ref: text}]}}}\n"
        "mappings: {tree_query: {path: [{type: var, name: yrad}]}}",
        "unused-parameter",
        "reads `yrad`",
    ),
]


@pytest.mark.parametrize("marked, code, words", SLIPS)
def test_a_slip_is_named_at_its_place(marked, code, words, compile_files):
    overlay = marked.replace("«", "") + "\n"
    _, (found,) = compile_files({**BASE, "overlay.yaml": overlay})
    lines = marked.partition("«")[0].split("\n")
    assert (found.code, found.line, found.column) == (
        code,
        len(lines),
        len(lines[-1]) + 1,
    )
    assert words in found.to_json()["message"]


@pytest.mark.parametrize(
    "keys, words",
    [
        ("description: Tall, old", "comma needs quotes"),
        ("required:true", "space after"),
    ],
)
def test_a_stray_key_in_braces_is_explained(keys, words, compile_files):
    field = "kind: {value_ref: text"
    domain = BASE["domain.yaml"].replace(field, f"{field}, {keys}")
    _, (found,) = compile_files({**BASE, "domain.yaml": domain})
    assert found.code == "unknown-key"
    assert words in found.suggestion


@pytest.mark.parametrize("text", ['"“Tall”"', "A “tall” tree", "Very\xa0tall", "Größe"])
def test_typography_within_text_is_kept_without_a_warning(text, compile_files):
    overlay = f"{TREE}      description: {text}"
    catalog, diagnostics = compile_files({**BASE, "overlay.yaml": overlay})
    assert diagnostics == []
    assert catalog["entities"]["Tree"]["description"] == text.strip('"')


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_another_encoding_is_named(encoding, compile_files):
    domain = BASE["domain.yaml"].encode(encoding)
    _, (found,) = compile_files({**BASE, "domain.yaml": domain})
    assert found.suggestion == "save it as UTF-8"


@pytest.mark.parametrize(
    "right, wrong",
    [("mappings.yaml", "mapping.yaml"), ("domain.yaml", "domain.yaml.txt")],
)
def test_a_misnamed_file_is_pointed_out(right, wrong, compile_files):
    _, (found,) = compile_files({**BASE, right: None, wrong: BASE[right]})
    assert found.suggestion == f"rename `{wrong}` to `{right}`"


def test_a_folder_of_misnamed_files_says_so(tmp_path):
    (tmp_path / "domain.yaml.txt").write_text(BASE["domain.yaml"])
    with pytest.raises(CatalogError, match="rename `domain.yaml.txt`"):
        find([tmp_path])


def test_an_empty_file_says_so_whatever_the_case_of_its_suffix(tmp_path):
    (tmp_path / "orchard.YAML").touch()
    _, (found,) = load(*find([tmp_path / "orchard.YAML"]))
    assert (Path(found.file).name, found.message) == (
        "orchard.YAML",
        "the file is empty",
    )


FILLER = "".join(f"  filler{n}:\n  - {'a' * 90}\n" for n in range(6000))
EXCESSES = {
    "flow": "  last: " + "[" * 70 + "]" * 70,
    "flow over lines": "  last: [\n    " + "{a: " * 70 + "\n    " + "}" * 70 + "\n  ]",
    "block": "".join(f"{'  ' * n}last:\n" for n in range(1, 70)),
    "dashes": "  last:\n  " + "- " * 70,
    "aliases": "  a0: &a0\n    - a\n"
    + "".join(f"  a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40)),
}


@pytest.mark.parametrize("case", EXCESSES)
def test_a_large_file_is_refused_by_its_outline(case, compile_files):
    def refusal(text):
        _, (found,) = compile_files({**BASE, "overlay.yaml": text})
        return found.code, found.line, found.column

    text = f"x-all:\n{FILLER}{EXCESSES[case]}\n"
    # Were the whole file read, this mistake would come first.
    broken = text.replace("filler9:", "filler9: `")
    small = text.replace(FILLER, "\n" * FILLER.count("\n"))
    assert refusal(broken) == refusal(small)
    assert refusal(broken)[0] == "limit-exceeded"


@pytest.mark.parametrize(
    "style", ["|\n    ?", '"?"', '"a\n    ?"', "a\n    ?", "a # ?"]
)
def test_text_in_a_large_file_is_not_taken_for_nesting(style, compile_files):
    last = style.replace("?", "[" * 70)
    overlay = f"x-all:\n{FILLER}  last: {last}\n"
    assert compile_files({**BASE, "overlay.yaml": overlay}).diagnostics == []


def test_no_slip_of_the_keyboard_gives_a_traceback(compile_files):
    chance = random.Random(7)
    keys = [
        *"\t\n '\"{}[]:,-#&*!|>%@`\\?“\xa0\0\x85\u2028\ufeff",
        ": ",
        "\n  ",
        "- ",
        "",
    ]
    messages = set()
    for _ in range(300):
        name = chance.choice(list(BASE))
        text = BASE[name][: chance.choice([None, None, chance.randrange(300)])]
        for _ in range(chance.randint(1, 3)):
            at = chance.randint(0, len(text))
            text = text[:at] + chance.choice(keys) + text[at + chance.randrange(3) :]
        catalog, diagnostics = compile_files({**BASE, name: text})
        assert catalog or diagnostics, text
        assert all(d.column <= len(d.source) + 1 for d in diagnostics), text
        messages.update(d.message for d in diagnostics if d.code == "yaml-syntax")
    assert len(messages) > 20

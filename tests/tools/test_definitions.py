import re

import jsonschema
import pytest

from plasmkit.catalog.compiler import load
from plasmkit.catalog.sources import find
from plasmkit.lang.compiler import compile_program
from plasmkit.lang.scope import Scope, Symbols
from plasmkit.tools import Toolbox, arguments
from plasmkit.tools.definitions import definitions
from tests.support.tools import BOOKSHOP

# A catalog that has everything which the grammar's examples name.
DOMAIN = """\
version: 1
http_backend: http://127.0.0.1:9
values:
  text: {type: string, string_semantics: short}
  integer: {type: integer}
  book: {type: entity_ref, target: Book}
entities:
  Book:
    fields:
      id: {value_ref: text, required: true}
      title: {value_ref: text}
      copies: {value_ref: integer}
    relations:
      loans:
        target: Loan
        cardinality: many
        materialize: {kind: query_scoped, capability: loan_query, param: book}
  Loan:
    fields:
      id: {value_ref: integer, required: true}
      book: {value_ref: book}
  Shelf:
    id_field: code
    key_vars: [branch, code]
    fields:
      branch: {value_ref: text, required: true}
      code: {value_ref: integer, required: true}
capabilities:
  book_get: {kind: get, entity: Book}
  book_query: {kind: query, entity: Book}
  book_search:
    kind: search
    entity: Book
    parameters: [{name: q, value_ref: text, required: true, role: search}]
  shelf_get: {kind: get, entity: Shelf}
  loan_query: {kind: query, entity: Loan, parameters: [{name: book, value_ref: book}]}
  loan_create: {kind: create, entity: Loan, parameters: [{name: book, value_ref: book}]}
  loan_update: {kind: update, entity: Loan, parameters: [{name: note, value_ref: text}]}
  loan_settle:
    kind: update
    entity: Loan
    input_schema:
      input_type:
        type: union
        variants:
          - name: waived
            constructor_symbol: v101
            wire: {field: how, value: waived}
            fields: [{name: note, value_ref: text}]
"""
MAPPINGS = """\
book_get: {method: GET, path: [{type: var, name: id}]}
book_query: {method: GET, path: [{type: literal, value: books}]}
book_search: {method: GET, path: [{type: var, name: q}]}
shelf_get: {method: GET, path: [{type: var, name: branch}, {type: var, name: code}]}
loan_query: {method: GET, path: [], query: {type: object, fields: [[b, {type: var, name: book}]]}}
loan_create: {method: POST, path: [], body: {type: var, name: input}}
loan_update: &put {method: PUT, path: [{type: var, name: id}], body: {type: var, name: input}}
loan_settle: *put
"""


def numbered(letter, meanings):
    return {f"{letter}{number}": each for number, each in enumerate(meanings, 1)}


@pytest.fixture(scope="module")
def scope(tmp_path_factory):
    (folder := tmp_path_factory.mktemp("grammar") / "lib").mkdir()
    (folder / "domain.yaml").write_text(DOMAIN)
    (folder / "mappings.yaml").write_text(MAPPINGS)
    catalog, diagnostics = load(*find([folder]))
    assert catalog, diagnostics
    symbols = Symbols(
        numbered("e", [("lib", name) for name in ("Book", "Loan", "Shelf")]),
        numbered("m", [("lib", f"loan_{m}") for m in ("create", "update", "settle")]),
        numbered("p", ["title", "copies", "book", "note", "branch", "code"]),
        {"r1": ("lib", "Book", "loans")},
    )
    return Scope([catalog], symbols)


def examples(read_only):
    """Each piece of code in the grammar, as a whole program."""
    [_, _, plasm, _] = definitions(read_only=read_only, auto_seed=False)
    found = re.findall(r"```\n(.*?)\n```|`(.+?)`", plasm.description, re.S)
    programs = []
    for code in map("".join, found):
        if "t.content" in code:
            code = next(p for p in programs if p.startswith("t = ")) + f"\n{code}"
        if " · " not in code:  # That is a row of the table.
            programs.append(f"e1{code}" if code[0] in ".[" else code)
    return programs


@pytest.mark.parametrize("program", examples(read_only=False))
def test_each_example_compiles(scope, program):
    assert compile_program(program, scope, holes=False)["nodes"]


def test_read_only_tools_teach_no_writes():
    def writes(programs):
        return [program for program in programs if re.search(r"\.m\d", program)]

    assert writes(examples(read_only=False)) and len(examples(read_only=True)) > 15
    assert not writes(examples(read_only=True))
    for tool in definitions(read_only=True, auto_seed=True):
        assert "write" not in tool.description.lower()


@pytest.mark.parametrize("auto_seed", [False, True])
def test_the_schemas_offer_what_the_tools_take(auto_seed):
    shapes = (
        arguments.DiscoverArguments,
        arguments.ContextArguments,
        arguments.ProgramArguments,
        arguments.RunArguments,
    )
    hidden = set() if auto_seed else {"routing_ref", "clarify_choice"}
    tools = definitions(read_only=False, auto_seed=auto_seed)
    for tool, shape in zip(tools, shapes, strict=True):
        jsonschema.Draft202012Validator.check_schema(tool.parameters)
        assert set(tool.parameters["properties"]) == set(shape.model_fields) - hidden
        needed = {name for name, f in shape.model_fields.items() if f.is_required()}
        assert set(tool.parameters["required"]) - {"seeds"} == needed
    assert ("seeds" in tools[1].parameters["required"]) is not auto_seed


@pytest.mark.live
def test_the_definitions_fit_their_budget_in_every_mode(tmp_path):
    from benchmarks.tools import counter, listed

    count = counter()
    for read_only in False, True:
        for auto_seed in False, True:
            mode = {"read_only": read_only, "auto_seed": auto_seed}
            with Toolbox(BOOKSHOP, state=tmp_path, **mode) as toolbox:
                assert count(listed(toolbox)) <= 1500, mode

import re
from itertools import product

import jsonschema
import pytest

from plasmkit.catalog.compiler import load
from plasmkit.catalog.sources import find
from plasmkit.lang.compiler import compile_program
from plasmkit.lang.scope import Scope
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
  day: {type: date, value_format: iso8601_date}
  item: {type: entity_ref, target: Item}
  tags:
    type: json
    schema: {type: array, items: {type: object, properties: {name: {type: string}}}}
entities:
  Item:
    fields:
      id: {value_ref: integer, required: true}
      title: {value_ref: text}
      state: {value_ref: text}
      n: {value_ref: integer}
      due: {value_ref: day}
      tags: {value_ref: tags}
    relations:
      notes:
        target: Note
        cardinality: many
        materialize: {kind: query_scoped, capability: note_query, param: item}
  Note:
    fields:
      id: {value_ref: integer, required: true}
      item: {value_ref: item}
      by: {value_ref: text}
      text: {value_ref: text}
capabilities:
  item_get: {kind: get, entity: Item}
  item_query: {kind: query, entity: Item}
  item_search:
    kind: search
    entity: Item
    parameters: [{name: q, value_ref: text, required: true, role: search}]
  item_update: {kind: update, entity: Item, parameters: [{name: title, value_ref: text}]}
  item_comment: {kind: update, entity: Item, parameters: [{name: text, value_ref: text}]}
  note_query: {kind: query, entity: Note, parameters: [{name: item, value_ref: item}]}
  note_create:
    kind: create
    entity: Note
    parameters: [{name: item, value_ref: item}, {name: text, value_ref: text}]
"""
MAPPINGS = """\
item_get: {method: GET, path: [{type: var, name: id}]}
item_query: {method: GET, path: [{type: literal, value: items}]}
item_search: {method: GET, path: [{type: var, name: q}]}
item_update: &put {method: PUT, path: [{type: var, name: id}], body: {type: var, name: input}}
item_comment: *put
note_query: {method: GET, path: [], query: {type: object, fields: [[i, {type: var, name: item}]]}}
note_create: {method: POST, path: [], body: {type: var, name: input}}
"""


@pytest.fixture(scope="module")
def scope(tmp_path_factory):
    (folder := tmp_path_factory.mktemp("grammar") / "lib").mkdir()
    (folder / "domain.yaml").write_text(DOMAIN)
    (folder / "mappings.yaml").write_text(MAPPINGS)
    catalog, diagnostics = load(*find([folder]))
    assert catalog, diagnostics
    return Scope.of_client(catalog)


def examples(read_only):
    """Each piece of code in the grammar, as a whole program."""
    [_, _, plasm, _] = definitions(read_only=read_only, auto_seed=False)
    programs, bindings = [], ""
    for block, code in re.findall(r"```\n(.*?)\n```|`(.+?)`", plasm.description, re.S):
        if block:  # It may use the labels of the blocks above it.
            programs.append(bindings + block)
            bindings += re.sub(r"\n[^\n]*, \w+$", "", block) + "\n"
        else:
            programs.append(f"e1{code}" if code[0] in ".[{" else code)
    return programs


@pytest.mark.parametrize("program", examples(read_only=False))
def test_each_example_compiles(scope, program):
    assert compile_program(program, scope, holes=False)["nodes"]


def test_read_only_tools_teach_no_writes():
    def writes(programs):
        return [program for program in programs if ".create(" in program]

    assert writes(examples(read_only=False)) and len(examples(read_only=True)) > 15
    assert not writes(examples(read_only=True))
    for tool in definitions(read_only=True, auto_seed=True):
        assert "write" not in tool.description.lower()


def test_symbols_are_explained_only_where_they_are_taught(tmp_path):
    seeds = [{"api": "bookshop", "entity": "Book"}]
    for symbols in False, True:
        with Toolbox(BOOKSHOP, state=tmp_path, symbols=symbols) as toolbox:
            table = toolbox.call("plasm_context", {"intent": "read", "seeds": seeds})
            assert ("p#" in toolbox.definitions[2].description) is symbols
            assert ("\np1\t" in table.text) is symbols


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
        for auto_seed, symbols in product([False, True], repeat=2):
            mode = {"read_only": read_only, "auto_seed": auto_seed, "symbols": symbols}
            with Toolbox(BOOKSHOP, state=tmp_path, **mode) as toolbox:
                assert count(listed(toolbox)) <= 1500, mode

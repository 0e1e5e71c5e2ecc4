"""Whatever the lengths and the text, what we lay out ourselves is what black would."""

import ast
import random

import black
from hypothesis import example, given
from hypothesis import strategies as st

from plasmkit.emit import hints
from plasmkit.emit.hints import Choices, Exported, Subscript, exported_in
from plasmkit.emit.layout import docstring, literal
from plasmkit.emit.long_lines import break_lines
from plasmkit.emit.render import render
from plasmkit.emit.specs import (
    Alias,
    Attribute,
    Brand,
    Class,
    Client,
    Dictionary,
    Method,
    Mount,
    Parameter,
    Resource,
    Signature,
    Types,
)

AWKWARD = ['"', '"""', "'", "\\", "\n", "\r\n", "\n  ", "\t", " ", "- ", ">>> ", "\0"]
texts = st.lists(
    st.sampled_from([*AWKWARD, "word ", "long" * 12, "# fmt: off"])
    | st.text(max_size=3),
    max_size=14,
).map("".join)
docs = texts.filter(str.strip)


class Inventor(random.Random):
    """Descriptions of modules whose lines fall on both sides of every limit."""

    def name(self, first="q"):
        return first + "".join(
            self.choices("abcdef", k=self.randint(2, self.choice([30, 30, 90])))
        )

    def some(self, make, least, most):
        return [make() for _ in range(self.randint(least, most))]

    def model(self):
        return Exported(self.name("Q"))

    def term(self):
        choices = Choices(tuple(self.some(self.name, 1, 4)))
        return self.choice([hints.STR, hints.NONE, choices, self.model()])

    def hint(self):
        items = Subscript(hints.LIST, [self.some(self.term, 1, 2)])
        if self.random() < 0.15:
            return [*self.some(self.model, 1, 2), *[hints.NONE] * self.randint(0, 1)]
        if self.random() < 0.3:
            return [Subscript(hints.NOT_REQUIRED, [self.hint()])]
        return self.sample([items, *self.some(self.term, 4, 4)], self.randint(1, 4))

    def parameter(self):
        return Parameter(self.name(), self.hint(), self.choice([None, hints.OMIT]))

    def signature(self):
        positional = Parameter(self.name(), [self.model()])
        keywords = self.some(self.parameter, 0, 1)
        return Signature(self.choice([None, positional]), keywords, self.hint())

    def resource(self):
        method = Method(
            name=self.name(),
            doc="Does.",
            overloads=self.some(self.signature, 0, 1),
            signature=self.signature(),
            verb=self.choice(["_get", "_list", "_write_many", "_one"]),
            model=self.choice([None, self.model()]),
            text=f"e1.go({', '.join(self.some(self.name, 0, 6))})",
            passed=self.some(self.name, 0, 1),
            entries={name: name for name in self.some(self.name, 0, 2)},
            holes=self.some(self.name, 0, 2),
        )
        classes = [self.name("Q") for _ in range(3)]
        return Resource(*classes, "About.", "Is.", [method], method.name)

    def attribute(self):
        default, alias = self.choice([None, "None"]), self.choice([None, self.name()])
        doc = self.choice(["", "Holds."])
        return Attribute(self.name(), self.hint(), default, alias, doc)

    def definition(self):
        name, doc = self.name("Q"), self.choice(["", "Is."])
        return self.choice(
            [
                Class(
                    name,
                    hints.ROW,
                    doc,
                    self.some(self.attribute, 0, 2),
                    self.choice([[], [], self.hint()]),
                ),
                Dictionary(name, [self.attribute()]),
                Alias(name, self.hint(), doc),
            ]
        )

    def mount(self):
        name = self.name()
        return Mount(name, f".resources.{name}", self.name("Q"), self.name("Q"))

    def modules(self):
        brand = Brand(self.name("Q") + self.name(), hints.ROW, hints.INT, "Is.")
        definitions = self.some(self.definition, 1, 2)
        used = exported_in([t for d in definitions for t in terms_of(d)])
        imports = {name: "other" for name in used if self.random() < 0.5}
        unknown = Class(
            self.name("Q"), hints.UNKNOWN, "Is.", [Attribute("t", [Choices(("?",))])]
        )
        lazy = {model.name: "other" for model in self.some(self.model, 0, 2)}
        return [
            self.resource(),
            Types("own", definitions, imports),
            Types("__init__", self.sample([brand, unknown], self.randint(0, 2)), lazy),
            Client(self.name(), self.some(self.mount, 0, 2), []),
        ]


def terms_of(definition):
    if isinstance(definition, Alias):
        return definition.hint
    return [term for each in definition.attributes for term in each.hint]


def assert_stable(source):
    assert black.format_str(source, mode=black.Mode()) == source


def test_modules_are_unchanged_by_black():
    for seed in range(60):
        for spec in Inventor(seed).modules():
            assert_stable(render(spec))


def test_long_lines_are_mostly_broken_without_black_and_just_as_it_would(monkeypatch):
    broken = {}

    def spy(statement, depth):
        return broken.setdefault((statement, depth), break_lines(statement, depth))

    monkeypatch.setattr("plasmkit.emit.source.break_lines", spy)
    for seed in range(100, 200):
        for spec in Inventor(seed).modules():
            render(spec, use_black=False)
    known = {key: result for key, result in broken.items() if result is not None}
    assert len(known) > len(broken) / 2
    for (statement, depth), result in known.items():
        above = "".join(f"class C:\n{'    ' * n}" for n in range(1, depth + 1))
        below = f"\n{'    ' * (depth + 1)}pass" * statement.endswith(":") + "\n"
        theirs = black.format_str(above + statement + below, mode=black.Mode())
        assert above + result + below == theirs


def test_an_optional_union_with_a_quoted_member_needs_no_black():
    hint = [hints.STR, Exported("Later" * 6), hints.NONE]
    fields = [Attribute("q" * length, hint, "None") for length in range(15, 45, 3)]
    spec = Types("own", [Class("Own", hints.ROW, "", fields)], {})
    assert_stable(render(spec, use_black=False))


@given(texts)
def test_a_literal_holds_its_text(text):
    assert ast.literal_eval(literal(text)) == text
    assert_stable(f"[\n    0,\n    {literal(text)},\n]\n")


@given(docs)
@example('Ends in a "quote"')
@example("Ends in a backslash\\")
@example("Lists:\n  - one\n  - two")
def test_a_docstring_holds_its_words(text):
    source = f"def f():\n    {docstring(text, 1)}\n"
    assert ast.get_docstring(ast.parse(source).body[0]).split() == text.split()
    assert_stable(source)


def test_a_long_line_is_wrapped_and_short_ones_are_kept():
    text = "Steps:\n  - " + "go on " * 20 + "\n  - stop"
    (function,) = ast.parse(f"def f():\n    {docstring(text, 1)}\n").body
    assert ast.get_docstring(function).splitlines() == [
        "Steps:",
        "  - " + "go on " * 13 + "go",
        "    on" + " go on" * 6,
        "  - stop",
    ]

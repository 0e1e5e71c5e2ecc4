"""Errors in a catalog's files, and in the shape of what they hold."""

from .. import limits
from .rule import BASE, Example, Rule, rule

_TREE = """
    domain:
      entities:
        Tree:
          ???
"""
_DESCRIBED = "domain: {entities: {Tree: {description: Größe}}}\n"

RULES = [
    Rule(
        "missing-file",
        "error",
        "A catalog directory holds domain.yaml and mappings.yaml, or a domain.yaml that"
        " has the mappings under `mappings`. The suffix may also be `.yml`.",
        Example(None, "mappings.yaml"),
        Example(BASE["mappings.yaml"], "mappings.yaml"),
    ),
    Rule(
        "conflicting-files",
        "error",
        "Each part of a catalog is written once: not in both a `.yaml` and a `.yml` file,"
        " nor in both mappings.yaml and a `mappings` key.",
        Example(BASE["mappings.yaml"], "mappings.yml"),
        Example(None, "mappings.yml"),
    ),
    Rule(
        "unreadable-file",
        "error",
        "A file must be readable and in UTF-8. A byte order mark and Windows line ends"
        " are fine.",
        Example(_DESCRIBED, encoding="latin-1"),
        Example(_DESCRIBED),
    ),
    rule(
        "error",
        "yaml-syntax",
        "Each file is one YAML document. Text that holds `: ` or starts with punctuation"
        " needs quotes, and indentation is by spaces.",
        _TREE,
        "description: Note: fruit trees only",
        'description: "Note: fruit trees only"',
    ),
    rule(
        "error",
        "bad-alias",
        "An alias names an anchor that ends earlier in the same file, and a merge key"
        " (`<<`) takes maps.",
        """
        x-fields: {plain: &plain {value_ref: text}}
        domain:
          entities:
            Tree:
              fields: {row: ???}
        """,
        "*plian",
        "*plain",
    ),
    rule(
        "error",
        "not-json",
        "A catalog holds only what JSON can: no infinities or NaN, no tags outside the"
        " YAML core schema, and no maps or lists as keys.",
        """
        domain:
          values:
            height: {type: number, max: ???}
        """,
        ".inf",
        "120",
    ),
    rule(
        "error",
        "limit-exceeded",
        f"A file may be {limits.MAX_FILE_BYTES >> 20} MiB long and nest"
        f" {limits.MAX_DEPTH} deep. Its aliases may stand for"
        f" {limits.MAX_ALIASED_VALUES:,} values and"
        f" {limits.MAX_ALIASED_CHARACTERS >> 20} MiB of text in all. An integer may have"
        f" {limits.MAX_INTEGER_DIGITS} digits, and the repeated placeholders of a `format`"
        f" may add {limits.MAX_REPEATED_CHARACTERS:,} characters to the IR. A view's"
        f" template may have {limits.MAX_TEMPLATE_CHARACTERS:,} characters.",
        "x-notes: ???",
        "[" * limits.MAX_DEPTH + "]" * limits.MAX_DEPTH,
        "[[]]",
    ),
    rule(
        "error",
        "wrong-type",
        "Each key takes one kind of value. Only `true` and `false` are booleans: `yes`,"
        " `no`, `on` and `off` are text.",
        _TREE,
        "abstract: no",
        "abstract: false",
    ),
    rule(
        "error",
        "missing-key",
        "A key that is needed here is absent, misspelt or has no value. An optional key"
        " with no value counts as absent.",
        """
        domain:
          values:
            planted: {???}
        """,
        "type: date",
        "type: date, value_format: iso8601_date",
    ),
    rule(
        "error",
        "conflicting-keys",
        "A key contradicts another one beside it, or belongs to another type.",
        """
        domain:
          values:
            notes: {type: ???, string_semantics: markdown}
        """,
        "integer",
        "string",
    ),
    rule(
        "error",
        "unknown-choice",
        "Keys such as `kind`, `type`, `role`, `scheme`, `cardinality` and `method` take"
        " one of a fixed set of words.",
        """
        domain:
          capabilities:
            tree_query: {kind: ???}
        """,
        "list",
        "query",
    ),
    rule(
        "error",
        "bad-value",
        "A value is of the right kind but cannot be used: it is blank or empty, out of"
        " range, or not in the form that its key takes.",
        """
        domain:
          auth: {scheme: api_key_header, header: ???, env: ORCHARD_KEY}
        """,
        "Api Key",
        "Api-Key",
    ),
    rule(
        "error",
        "unsupported",
        "The catalog uses a part of the format that plasmkit does not implement, and"
        " without which its requests would be wrong. An overlay can replace that part.",
        """
        domain:
          values:
            price: {type: ???}
        """,
        "money",
        "number",
    ),
    rule(
        "error",
        "bad-url",
        "A URL starts with `https://` or `http://` and names a host. A base URL has no"
        " query or fragment, and no part of a URL holds a control character.",
        "domain: {http_backend: ???}",
        "orchard.example/v2",
        '"https://orchard.example/v2"',
    ),
    rule(
        "error",
        "bad-pattern",
        "A pattern is a regular expression in the syntax of Python's `re` module.",
        """
        domain:
          values:
            text: {pattern: "???"}
        """,
        "[a-z",
        "[a-z]+",
    ),
    rule(
        "error",
        "bad-schema",
        "An `x-schema` or an entry of `x-schemas` is a JSON Schema of draft 2020-12. A"
        " `$ref` is the name of an entry, a pointer that starts with `#/x-schemas/`, or a"
        " pointer into the schema that holds it. Nothing is fetched.",
        """
        domain:
          x-schemas:
            Point: {type: array, items: {type: number}}
          values:
            place: {type: json, x-schema: {$ref: ???}}
        """,
        "Piont",
        "Point",
    ),
]

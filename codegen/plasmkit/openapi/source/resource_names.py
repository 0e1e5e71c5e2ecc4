"""Path variables whose value is itself a path, such as `shelves/1/books/2`."""

from __future__ import annotations

import re

from .loose import Node, as_map, as_text, is_true

_FLAGS = ("allowReserved", "x-multi-segment", "x-ms-skip-url-encoding")
_TEMPLATE = re.compile(
    r"(?<![\w/.:}-])(?:([A-Za-z]+)/(?:\*+|\{\w+\}|\[\^/\]\+|\[[A-Z_]+\]|\.[+*])/?)+"
)
_WHOLE = re.compile(r"/v\d\w*/\{(name|parent|resource)\}")


def collection_in(path: str, variable: str, node: Node) -> str | None:
    """None if the value is one segment. Else its last collection, or "" if unknown.

    `variable` is what the path has between the braces, and `node` its parameter.
    """
    pattern = as_text(as_map(node.get("schema")).get("pattern") or node.get("pattern"))
    forms = [variable.partition("=")[2], pattern]
    # In `/shelves/{shelf}`, the path has the collection and the value is a plain id.
    before = path.partition(f"{{{variable}}}")[0]
    if re.search(r"(^|/v\d\w*)/$", before):
        forms.append(as_text(node.get("description")))
    if match := next(filter(None, map(_TEMPLATE.search, forms)), None):
        return match[1]
    is_marked = variable != variable.strip("+*") or "/" in variable
    whole = _WHOLE.search(path)
    is_whole = whole is not None and whole[1] == variable
    return (
        ""
        if is_marked or is_whole or any(is_true(node.get(f)) for f in _FLAGS)
        else None
    )

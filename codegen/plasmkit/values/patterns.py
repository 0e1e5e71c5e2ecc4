"""The regular expressions of catalogs, whose authors write in more than one dialect."""

from __future__ import annotations

import re
import warnings
from collections.abc import Callable
from functools import lru_cache


@lru_cache(maxsize=1024)
def searcher(pattern: str) -> Callable[[str], bool]:
    """Whether the pattern is found in a text.

    Rust's engine comes first: it takes linear time, knows `\\p{L}`, and its `$` is the very
    end. Python's takes what that lacks, such as look-around.
    """
    from pydantic_core import SchemaError, SchemaValidator, core_schema

    try:
        return SchemaValidator(
            core_schema.str_schema(pattern=pattern)
        ).isinstance_python
    except (SchemaError, UnicodeError):
        pass
    try:
        with warnings.catch_warnings(action="ignore"):
            search = re.compile(pattern).search
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(str(error)) from None
    return lambda text: search(text) is not None

"""Every diagnostic that the compiler gives, as data for a reference page.

Codes are stable. Each example is one file, laid in a directory over those of `BASE`.
"""

from . import meaning, reading, warnings
from .rule import BASE, Example, Rule

__all__ = ["BASE", "RULES", "Example", "Rule"]

RULES: dict[str, Rule] = {
    rule.code: rule for rule in (*reading.RULES, *meaning.RULES, *warnings.RULES)
}

"""The bounds on one file of a catalog."""

MAX_FILE_BYTES = 16 * 2**20
MAX_DEPTH = 64
"""How deep maps and lists may nest, with aliases written out."""
MAX_ALIASED_VALUES = 1_000_000
MAX_ALIASED_CHARACTERS = 16 * 2**20
"""With `MAX_ALIASED_VALUES`, how much all aliases together may stand for."""
MAX_INTEGER_DIGITS = 300
MAX_REPEATED_CHARACTERS = 100_000
"""How much IR the repeated placeholders of one `format` expression may add."""
MAX_TEMPLATE_CHARACTERS = 8_000
"""The template engine recurses on a chain of operators, and crashes on a long one."""

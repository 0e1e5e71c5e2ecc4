"""How large a program may be. Anything beyond these is refused with a `ProgramError`."""

MAX_PROGRAM_LENGTH = 1_048_576
"""Characters in the whole program."""

MAX_TOKENS = 100_000
"""Names, values, marks and statement ends. A string or heredoc is one token."""

MAX_NESTING = 64
"""Brackets open at once, in the program or in a text that is read as JSON."""

MAX_NUMBER_LENGTH = 4_000
"""Characters in a number, and digits in the integer that an exponent makes of one."""

MAX_NODES = 1_000
"""Nodes in a plan, and bindings in a program."""

MAX_CHAIN = 100
"""Nodes that rows pass through one after another, across labels too."""

MAX_ROOTS = 100
"""Results of one program."""

MAX_COLUMNS = 1_000
"""Columns of a projection or grouping. Data with more is not checked by column."""

MAX_PATH = 32
"""Names in a path such as `book.author.name`."""

MAX_EXPANSION = 16_777_216
"""Characters that all references together copy, with a nominal size for fetched values.

Data may use earlier data twice, so without this a few lines could fill the memory.
"""

MAX_OPERATORS = 100
"""In one formula."""

MAX_SUBQUERIES = 4
"""Chains for each row that stand inside one another."""

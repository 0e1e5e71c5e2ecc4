"""How large a program may be. Anything beyond these is refused with a `ProgramError`."""

MAX_PROGRAM_LENGTH = 1_048_576
"""Characters in the whole program."""

MAX_TOKENS = 100_000
"""Names, values, marks and statement ends. A string or heredoc is one token."""

MAX_NESTING = 64
"""Brackets open at once, in the program or in a text that is read as JSON."""

MAX_NUMBER_LENGTH = 4_000
"""Characters in a number, and digits in the integer that an exponent makes of one."""

"""The expression language: program text in, a checked plan out, with no I/O.

`compiler.compile_program` is the way in. `syntax` reads the text without looking at any
catalog, and `check` gives it meaning within a `scope.Scope`. `repair` finds a corrected
program for an error, among the edits that `fixes` and `habits` propose.
"""

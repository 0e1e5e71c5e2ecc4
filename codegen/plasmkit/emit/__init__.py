"""Turns the IR into the source of a Python package. Start at `package.emit_package`.

`models`, `resources` and `saved_programs` describe each module as plain data (`specs`), with
the names that `names` gives and the types that `annotations` gives. `render` writes a
description as text, and is skipped for a module whose description has not changed.
`parts` skips even the describing where only methods were renamed.
`project` adds what makes a package installable by itself.
"""

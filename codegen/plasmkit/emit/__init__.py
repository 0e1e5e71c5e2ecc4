"""From the IR to the source of a Python package. The way in is `package.emit_package`.

Each kind of file is first described as plain data, which is cheap. The description's hash
is the file's recipe, and only a file whose recipe has changed is rendered.
"""

"""Reads a catalog's YAML, checks it and lowers it to the IR.

`sources.find` locates catalogs and `compiler.load` compiles one: `reader` parses it,
`validation` checks it against `schemas/`, and each other module lowers the part that it is
named for. `cache` keeps the result on disk. This module imports nothing, so that a build
with nothing to do stays cheap.
"""

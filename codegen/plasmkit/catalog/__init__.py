"""Reads a catalog's YAML, checks it and lowers it to the IR.

`sources.find` locates catalogs and `compiler.load` compiles one. This module imports
nothing, so that a build with nothing to do stays cheap.
"""

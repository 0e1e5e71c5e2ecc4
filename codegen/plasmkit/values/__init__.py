"""Converting and checking values, and the sandboxed templates.

A value that does not fit raises `ValueError`; callers add the name and the error class.
"""

"""The release number, and the stamp that ties a generated package to this runtime."""

VERSION = "0.1.0"

PACKAGE_STAMP = f"{VERSION}+f9e49682"
"""A generated package carries this, and is refused by a runtime with another.

The last part is a digest of what some sample catalogs generate. So it changes with the
generated code and plans even if the release number does not. A test gives its new value.
"""

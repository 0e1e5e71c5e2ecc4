"""The release number, stated once."""

VERSION = "0.1.0"

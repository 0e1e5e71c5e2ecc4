"""The HTTP routes. Each module has those of one subject."""

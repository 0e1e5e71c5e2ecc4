"""The recovered domain, in the keys and files of a catalog."""

"""The entities, keys, lists and names that lie behind a document's operations."""

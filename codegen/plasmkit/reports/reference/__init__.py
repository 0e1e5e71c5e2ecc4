"""A generated client's reference, as Markdown."""

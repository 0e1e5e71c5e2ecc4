"""What changed between two versions of a catalog, as its generated client shows it."""

"""What a model is told of catalogs: symbols, the teaching table, discovery. No I/O."""

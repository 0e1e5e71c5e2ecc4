"""From program text to syntax nodes. `parser.parse` is the way in."""

"""Four tools that give a language model the catalogs' APIs."""

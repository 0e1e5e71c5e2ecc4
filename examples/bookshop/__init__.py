"""A server for `catalogs/bookshop`, and a typed integration that runs against it."""

"""Runs plans.

The core does no I/O: it is generators that yield effects (`net.effects`), which a sync
or an async driver performs. From the bottom up:

- `net`: effects, drivers, credentials, retries and redirects
- `request`: from arguments to variables to an HTTP request
- `decode`: from a reply to records, which are untyped rows
- `calls`: whole capabilities, with paging, views, preflight and relations
- `typed`: pydantic rows, and the methods of generated clients
"""

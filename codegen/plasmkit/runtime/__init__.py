"""Calls an API, for generated methods and for programs.

The logic does no I/O: it is generators that yield effects (`http.effects`), which a sync
or an async driver performs. From the bottom up:

- `http`: the drivers, credentials, retries and redirects
- `decode`: turns JSON into records, converted values and models
- `arguments`: checks what a caller passes
- `request`: builds a request from a mapping
- `pagination`: walks a list's pages
- `calls`: reads, writes, replies, streams, relations and views
- `connection`: joins a catalog to a session with its API
- `row_builder`, `rows`, `methods`: what a generated method runs and returns
- `program`: runs a whole plan
"""

from typing import TYPE_CHECKING

from ..lazy import lazy

# As `runtime.ClientOptions`, an annotation resolves though the class is made only on demand.
if TYPE_CHECKING:
    from .client_options import ClientOptions as ClientOptions
else:
    __getattr__, __dir__ = lazy(__name__, {"ClientOptions": ".client_options"})

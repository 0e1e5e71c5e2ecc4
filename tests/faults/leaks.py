"""The secrets that these tests use, and a search for them in whatever a client shows."""

import itertools
import logging
import traceback

# Each has characters that need escaping, and a core that no escaping changes.
CORE = "Zq7x9Kw2"
TOKEN = f"to/k+{CORE}=&'en"
CLIENT_SECRET = f"client {CORE}/secret"
HEADER_SECRET = f"header-{CORE}"


def shown(error):
    """All that an error and those behind it show, even ones that Python would hide."""
    parts, chain = traceback.format_exception(error), [error]
    for link in chain:
        parts += str(link), repr(link), repr(link.args), repr(vars(link))
        parts += (repr(dict(getattr(link, "headers", {}))),)
        chain += {link.__cause__, link.__context__} - {None, *chain}
    return "\n".join(parts)


class Records(logging.Handler):
    """Counts every logger's records at DEBUG, and keeps any that hold a secret."""

    def __init__(self):
        super().__init__()
        self.count, self.loggers, self.leaks = 0, set(), []
        self._serial = itertools.count(1)

    def handle(self, record):
        # Without the handler's lock, for which many threads would queue.
        self.count = next(self._serial)
        self.loggers.add(record.name)
        if CORE in (text := f"{record.getMessage()} {record.args} {record.exc_info}"):
            self.leaks.append(text)

    def __enter__(self):
        self._level = logging.root.level
        logging.root.setLevel(logging.DEBUG)
        logging.root.addHandler(self)
        return self

    def __exit__(self, *exception):
        logging.root.removeHandler(self)
        logging.root.setLevel(self._level)

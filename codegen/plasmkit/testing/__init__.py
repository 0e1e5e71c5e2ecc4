"""A stand-in for an API, with which to test code that uses a generated client."""

from ._fake import FakeApi
from ._script import Call

__all__ = ["Call", "FakeApi"]

"""A fake API, with which to test code that uses a generated client."""

from .calls import Call
from .fake_api import FakeApi
from .webhooks import Delivery

__all__ = ["Call", "Delivery", "FakeApi"]

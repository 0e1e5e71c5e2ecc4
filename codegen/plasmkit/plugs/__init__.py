"""Middleware for the messages between an agent and its client, in the Agent Client Protocol."""

from ._message import Message, Next, Outcome, RequestError
from ._plug import Context, Plug, define_plug

__all__ = [
    "Context",
    "Message",
    "Next",
    "Outcome",
    "Plug",
    "RequestError",
    "define_plug",
]

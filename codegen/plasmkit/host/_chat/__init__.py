"""The terminal chat: with an agent in this process, or with one on a server."""

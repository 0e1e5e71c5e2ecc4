"""Conversations, their events, and the nodes that serve them, in the tools' database."""

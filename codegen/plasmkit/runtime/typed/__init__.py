"""Pydantic rows, and the methods of generated clients."""

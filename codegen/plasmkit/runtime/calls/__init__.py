"""Whole capabilities: gets, lists and writes, and the relations between rows."""

"""Finds the entities that an intent is about, by its words alone."""

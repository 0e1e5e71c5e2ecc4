"""Saved programs as methods: their plans, their arguments and their result models."""

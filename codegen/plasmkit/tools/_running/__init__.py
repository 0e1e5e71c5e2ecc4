"""Dry runs and runs of stored plans, and their text for a model."""

"""The one agent loop: pydantic-ai runs a turn, and we keep its record as it goes."""

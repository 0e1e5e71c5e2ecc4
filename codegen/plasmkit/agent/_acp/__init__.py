"""A conversation in the terms of the Agent Client Protocol."""

"""A chain of plugs between two peers that speak JSON-RPC, a message to a line."""

"""From syntax nodes to a plan. `checker.check` is the way in."""

"""What the commands for agent projects share. None of it needs the `agent` extra."""

"""What an operator may read of a running agent, as JSON and as pages."""

"""From arguments to variables, and from variables to an HTTP request."""

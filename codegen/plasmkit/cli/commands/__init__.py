"""One module for each command. A module's docstring is the command's help."""

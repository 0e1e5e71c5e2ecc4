"""A package as an installable project that does without plasmkit. See `project`."""

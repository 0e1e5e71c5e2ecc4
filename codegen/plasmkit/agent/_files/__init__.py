"""The two views of a project's files, and the tools that work on one."""

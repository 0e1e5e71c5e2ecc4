"""Agent projects: a folder of files that configures the runtime."""

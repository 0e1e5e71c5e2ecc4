"""An agent project that triages Gitea issues. See README.md."""

"""Agents that use catalogs, files, skills and MCP servers, in conversations that last."""

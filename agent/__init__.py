"""Answering live questions: models, MCP tools and ATV."""

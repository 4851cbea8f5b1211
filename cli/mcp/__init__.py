"""Serves the agent and its tools to an editor, over MCP."""

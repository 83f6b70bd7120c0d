"""The adapter for MCP."""

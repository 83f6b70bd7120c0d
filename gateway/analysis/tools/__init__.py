"""The effects of hosts' own tools, MCP tools and unknown ones."""

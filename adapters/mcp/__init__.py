"""The adapter for MCP."""

# `guard --help` reads this, since loading the plugins would double its time.
COMMANDS = {
    "mcp": "run an MCP server behind guard",
    "wrap": "put the MCP servers of a config file behind guard",
}

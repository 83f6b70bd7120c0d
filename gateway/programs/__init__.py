"""Commands and tool calls to effects."""

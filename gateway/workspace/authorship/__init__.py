"""Whether a change is the agent session's own or someone else's."""

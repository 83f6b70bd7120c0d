"""From an action to its effects."""

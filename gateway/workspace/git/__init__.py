"""The state of a git checkout."""

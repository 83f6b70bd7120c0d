"""Looks at the user's disk and git, and changes nothing there."""

"""Editing a host's files without disturbing what is the user's."""

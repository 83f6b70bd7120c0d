"""Handlers for the standard programs whose arguments a table cannot describe."""

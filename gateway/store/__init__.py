"""The SQLite state."""

"""The adapter for VS Code."""

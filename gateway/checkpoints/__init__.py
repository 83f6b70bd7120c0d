"""Checkpoints of a project's files around each call, and undoing a call from them."""

"""Secrets and planted instructions in text."""

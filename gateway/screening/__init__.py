"""Planted instructions in what a call returned."""

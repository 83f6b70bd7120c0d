"""git and the forges."""

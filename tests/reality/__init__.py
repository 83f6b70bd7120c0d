"""Runs the commands that guard allows, and compares what they do with the effects that it named."""

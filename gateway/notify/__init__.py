"""Telling the person of a held call, a spent budget or a loss."""

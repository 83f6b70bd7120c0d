"""The built-in adapters. They register through the `guard` entry points, like any plugin."""

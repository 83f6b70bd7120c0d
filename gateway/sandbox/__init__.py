"""The operating system's enforcement of `access`."""

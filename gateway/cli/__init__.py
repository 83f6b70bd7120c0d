"""The command line, with a module a command."""

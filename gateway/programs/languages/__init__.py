"""Code in languages other than the shell's."""

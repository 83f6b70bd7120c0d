"""Code for the programs whose arguments a table cannot describe."""

"""Asking the person at the terminal."""

import sys

from guard_gateway.config.errors import GuardError


def confirm(question: str, *, flag: str = "") -> bool:
    """Whether they say yes. Raises GuardError if there is no terminal, as in an agent's shell.

    `flag` is the command's own way to skip the question, if it has one.
    """
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        fix = "Run it yourself, in a terminal" + (f", or add {flag}." if flag else ".")
        raise GuardError(f"this needs a person to confirm it. {fix}")
    try:
        return input(f"{question} [y/N] ").strip().lower() in ("y", "yes")
    except EOFError:
        return False

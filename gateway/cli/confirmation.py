"""Asking the person at the terminal."""

import sys

from guard_gateway.config.errors import GuardError


def confirm(question: str) -> bool:
    """Whether they say yes. Raises GuardError if there is no terminal, as in an agent's shell."""
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise GuardError("this needs a person to confirm it. Run it yourself, in a terminal.")
    try:
        return input(f"{question} [y/N] ").strip().lower() in ("y", "yes")
    except EOFError:
        return False

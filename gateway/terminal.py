"""Showing other people's text in a terminal, as text."""

import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.console import Console

_BEYOND_ASCII = re.compile(r"[^\x20-\x7e\n\t]")


def visible(text: str) -> str:
    """`text` with control, direction and invisible characters spelt out. Lines and tabs stay."""
    return _BEYOND_ASCII.sub(_spell, text)


def one_line(text: str) -> str:
    """Like `visible`, with line breaks spelt out too."""
    return visible(text).replace("\n", "\\n").replace("\t", " ")


def _spell(match: re.Match[str]) -> str:
    character = match[0]
    return character if character.isprintable() else character.encode("unicode_escape").decode()


def console(*, stderr: bool = False) -> "Console":
    """A console that never reads markup or emoji codes in what it prints."""
    from rich.console import Console

    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)

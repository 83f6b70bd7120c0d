"""Showing other people's text in a terminal, as text."""

import re
import sys
from contextlib import redirect_stdout
from typing import TYPE_CHECKING, TextIO

from guard_gateway.text.patterns import lazy_pattern

if TYPE_CHECKING:
    from rich.console import Console

_BEYOND_ASCII = lazy_pattern(r"[^\x20-\x7e\n\t]")


def visible(text: str) -> str:
    """`text` with control, direction and invisible characters spelt out. Lines and tabs stay."""
    return _BEYOND_ASCII.sub(_spell, text)


def one_line(text: str) -> str:
    """Like `visible`, with line breaks spelt out too."""
    return visible(text).replace("\n", "\\n").replace("\t", " ")


def cut(text: str, width: int) -> str:
    """At most `width` characters, ending in dots if some are left out."""
    return text if len(text) <= width else f"{text[: width - 3]}..."


def hanging(line: str, indent: int) -> str:
    """`one_line`, broken between words to fit a terminal. A pipe gets it whole."""
    if not sys.stdout.isatty():
        return one_line(line)
    import shutil
    import textwrap

    width = max(shutil.get_terminal_size().columns, indent + 20)
    wrapper = textwrap.TextWrapper(
        width, subsequent_indent=" " * indent, break_long_words=False, break_on_hyphens=False
    )
    return wrapper.fill(one_line(line))


def plugins_aside() -> "redirect_stdout[TextIO]":
    """While a command works out its answer, what a plugin prints goes to standard error."""
    return redirect_stdout(sys.stderr)


def _spell(match: re.Match[str]) -> str:
    character = match[0]
    return character if character.isprintable() else character.encode("unicode_escape").decode()


def console(*, stderr: bool = False) -> "Console":
    """A console that never reads markup or emoji codes in what it prints."""
    from rich.console import Console

    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)

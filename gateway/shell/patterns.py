"""The operators of `${…}` that work on text."""

import re
from collections.abc import Callable
from fnmatch import translate
from functools import lru_cache

from guard_gateway.shell.escapes import unescape

# Wildcards are tried at each position, so only short texts get them.
_MAX_MATCHED = 256


def edit(text: str, operator: str, pattern: str, replacement: str = "") -> str | None:
    """Apply an operator. None if the result cannot be worked out."""
    if operator[0] in "^,~":
        change = {"^": str.upper, ",": str.lower, "~": str.swapcase}[operator[0]]
        if pattern:
            return None
        return change(text) if len(operator) == 2 else change(text[:1]) + text[1:]
    if operator == "@":
        changes: dict[str, Callable[[str], str]] = {"U": str.upper, "L": str.lower, "E": unescape}
        return changes[pattern](text) if pattern in changes else None
    if "(" in pattern or "[:" in pattern or "&" in replacement:
        return None
    if operator in ("/", "//") and pattern and not any(mark in pattern for mark in "*?["):
        too_long = text.count(pattern) * len(replacement) > 1 << 16
        return None if too_long else text.replace(pattern, replacement, len(operator) == 1 or -1)
    if max(len(text), len(pattern), len(replacement)) > _MAX_MATCHED:
        return None
    if operator in ("/", "//"):
        return _replaced(text, _compiled(pattern), replacement, everywhere=operator == "//")
    return _trimmed(text, operator, _compiled(pattern), replacement)


def escape(text: str) -> str:
    """A pattern that matches just this text."""
    return re.sub(r"[*?[]", r"[\g<0>]", text)


@lru_cache(maxsize=64)
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(translate(pattern.replace("[^", "[!")))


def _trimmed(text: str, operator: str, pattern: re.Pattern[str], replacement: str) -> str:
    sizes = range(len(text) + 1)
    for size in sizes if len(operator) == 1 else reversed(sizes):
        if operator[-1] == "#" and pattern.match(text, 0, size):
            return replacement + text[size:]
        if operator[-1] == "%" and pattern.match(text, len(text) - size):
            return text[: len(text) - size] + replacement
    return text


def _replaced(text: str, pattern: re.Pattern[str], new: str, everywhere: bool) -> str | None:
    if len(text) > _MAX_MATCHED // 4:
        return None
    pieces, at = [], 0
    while at < len(text):
        end = next((end for end in range(len(text), at, -1) if pattern.match(text, at, end)), 0)
        pieces.append(new if end else text[at])
        at = end or at + 1
        if end and not everywhere:
            break
    return "".join(pieces) + text[at:]

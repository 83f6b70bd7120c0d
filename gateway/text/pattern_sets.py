"""Tries many patterns in one pass of RE2, which only long texts are worth loading."""

import re
from collections.abc import Iterable
from functools import cache
from importlib.util import find_spec

# RE2 builds its automaton as it reads, which a shorter text does not repay.
LONG_TEXT = 32_000
_MEMORY = 24 << 20


@cache
def _is_installed() -> bool:
    return find_spec("re2") is not None


def is_long(size: int) -> bool:
    """Whether so many characters are prefiltered first. Where RE2 has no build, none are."""
    return size >= LONG_TEXT and _is_installed()


def literal(text: str) -> str:
    """The pattern for `text` itself."""
    return "".join(each if each.isalnum() else rf"\x{{{ord(each):x}}}" for each in text)


def relaxed(pattern: str) -> str:
    """An RE2 pattern that matches wherever Python's `pattern` does, and maybe elsewhere.

    What only restricts a match is left out: lookarounds, anchors and large bounds.
    """
    kept, skipped = [], 0
    for token in re.findall(r"\[\^?(?:\\.|[^\]\\])+\]|\\.|\(\?<?[=!]|\{\d+,\d\d+\}|.", pattern):
        if skipped or token.startswith("(?"):
            skipped += (token[0] == "(") - (token == ")")
        elif token[0] == "{" and len(token) > 1:
            kept.append("*" if token.startswith("{0,") else "+")
        elif token not in ("^", "$", r"\b"):
            kept.append(_widened(token))
    return "".join(kept)


def _widened(token: str) -> str:
    """Python's classes take in letters, digits and spaces of every script."""
    if token.startswith("[^") or not any(name in token for name in (r"\w", r"\d", r"\s")):
        return token
    return rf"[\x0b\x1c-\x1f\x80-\x{{10ffff}}{token[1:-1] if token[0] == '[' else token}]"


class PatternSet:
    """Patterns in RE2's syntax, each known by its place. They read bytes, unless `unicode`."""

    def __init__(self, patterns: Iterable[str], *, unicode: bool = False) -> None:
        import re2  # type: ignore[import-untyped]

        options = re2.Options()
        options.max_mem, options.log_errors = _MEMORY, False
        if not unicode:
            options.encoding = re2.Options.Encoding.LATIN1
        self._set = re2.Set.SearchSet(options)
        self._all = frozenset([self._set.Add(pattern.encode()) for pattern in patterns])
        # RE2 reports a failure as no match. This one always matches, and so tells the two apart.
        self._finished = self._set.Add(b"$")
        self._set.Compile()

    def matching(self, data: bytes) -> frozenset[int]:
        """The patterns that match somewhere in `data`; all of them if RE2 gave up."""
        found = frozenset(self._set.Match(data) or ())
        return found & self._all if self._finished in found else self._all

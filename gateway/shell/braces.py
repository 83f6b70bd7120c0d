"""Brace expansion: `a{b,c}` and `{1..3}`."""

import re

from guard_gateway.datatypes.limits import MAX_NESTING
from guard_gateway.shell.state import WorkLimit
from guard_gateway.shell.syntax import Arithmetic, Part, Text, TooComplex, Word
from guard_gateway.text.patterns import lazy_pattern

# A longer range is one unknown number, so that `for i in {1..100000}` stays readable.
_MAX_RANGE = 256
_RANGE = lazy_pattern(r"(-?\d{1,18}|[A-Za-z])\.\.(-?\d{1,18}|[A-Za-z])(?:\.\.-?(\d{1,18}))?", re.A)
_OPEN, _COMMA, _CLOSE = Text("{"), Text(","), Text("}")


def expand_braces(word: Word, budget: WorkLimit) -> list[Word]:
    parts: list[Part] = []
    for part in word:
        if isinstance(part, Text) and not part.quoted:
            parts += [Text(piece) for piece in re.split(r"([{,}])", part.text) if piece]
        else:
            parts.append(part)
    groups = _groups(parts)
    return _product(parts, groups, 0, len(parts), budget, 0) if groups else [word]


def _groups(parts: list[Part]) -> dict[int, list[int]]:
    """The positions of the commas and the closing brace, for each brace that expands."""
    groups = {}
    unclosed: list[list[int]] = []
    for index, part in enumerate(parts):
        if part == _OPEN:
            unclosed.append([index])
        elif unclosed and part == _COMMA:
            unclosed[-1].append(index)
        elif unclosed and part == _CLOSE:
            start, *commas = unclosed.pop()
            if commas or (index == start + 2 and _range(parts[start + 1])):
                groups[start] = [*commas, index]
    return groups


def _product(
    parts: list[Part],
    groups: dict[int, list[int]],
    at: int,
    end: int,
    budget: WorkLimit,
    depth: int,
) -> list[Word]:
    if depth > MAX_NESTING:
        raise TooComplex(f"its braces are nested more than {MAX_NESTING} levels deep")
    words: list[Word] = [()]
    start = at
    while at < end:
        if at not in groups:
            at += 1
            continue
        marks = groups[at]
        options = _range(parts[at + 1]) if len(marks) == 1 else []
        if not options:
            for left, right in zip([at, *marks], marks, strict=False):
                options += _product(parts, groups, left + 1, right, budget, depth + 1)
        budget.spend(len(words) * len(options) * (1 + (len(words[0]) + at - start) // 8))
        between = parts[start:at]
        words = [(*word, *between, *option) for word in words for option in options]
        start = at = marks[-1] + 1
    budget.spend(len(words) * (end - start) // 8)
    return [(*word, *parts[start:end]) for word in words]


def _range(part: Part) -> list[Word]:
    match = isinstance(part, Text) and not part.quoted and _RANGE.fullmatch(part.text)
    if not match or match[1].isalpha() != match[2].isalpha():
        return []
    letters = match[1].isalpha()
    first, last = (ord(end) if letters else int(end) for end in (match[1], match[2]))
    direction = 1 if first <= last else -1
    numbers = range(first, last + direction, (int(match[3] or 1) or 1) * direction)
    if len(numbers) > _MAX_RANGE:
        return [(Arithmetic((), "{" + match[0] + "}"),)]
    padded = any(re.match(r"-?0\d", end) for end in (match[1], match[2]))
    width = max(len(match[1]), len(match[2])) if padded else 0
    return [(Text(chr(each) if letters else str(each).zfill(width), True),) for each in numbers]

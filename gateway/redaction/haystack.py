"""A text that is searched for secrets, by patterns that begin with a literal."""

import re
from collections.abc import Iterable, Iterator

from guard_gateway.text.pattern_sets import PatternSet, literal

_BLOCK = 4096
_FEW_BLOCKS = 8
_LONGEST_LITERAL = 64


class LiteralFinder:
    """Finds the blocks of a text that hold each of many literals, in one pass."""

    def __init__(self, literals: Iterable[str]) -> None:
        self._literals = list(dict.fromkeys(literals))
        self._set = PatternSet(map(literal, self._literals))

    def blocks(self, data: bytes) -> dict[str, list[int]]:
        found: dict[str, list[int]] = {}
        for block in range(0, len(data), _BLOCK):
            for number in self._set.matching(data[block : block + _BLOCK + _LONGEST_LITERAL]):
                found.setdefault(self._literals[number], []).append(block)
        return found


class Haystack:
    """With a `finder`, a pattern is tried only where its literal stands. The matches are the same.

    Attributes:
        plain: One byte for each character, so that offsets hold for `text`.
        lowered: The same in lower case, as a string. Literals are looked for in it.
        blocks: Where the finder saw each literal; None without one.
    """

    def __init__(self, text: str, finder: LiteralFinder | None = None) -> None:
        self.text = text
        self.plain = text.encode("ascii", "replace")
        lowered = self.plain.lower()
        self.lowered = lowered.decode()
        self.blocks = finder.blocks(lowered) if finder else None
        self.has = (self.lowered if self.blocks is None else self.blocks).__contains__

    def matches(
        self, pattern: re.Pattern[str], *starts: str, cased: bool = False
    ) -> Iterator[re.Match[str]]:
        """`finditer` over `lowered`, or `text` if `cased`. A match begins with one of `starts`."""
        subject, end = self.text if cased else self.lowered, 0
        if self.blocks is None or self._is_everywhere(starts, self.blocks):
            yield from pattern.finditer(subject)
            return
        for at in sorted(self._places(starts, self.blocks)):
            if at >= end and (match := pattern.match(subject, at)):
                end = match.end()
                yield match

    def _is_everywhere(self, starts: tuple[str, ...], blocks: dict[str, list[int]]) -> bool:
        """Such as `://` in a list of links, where `re` goes from one to the next more quickly."""
        most = max(_FEW_BLOCKS, 0.9 * len(self.text) / _BLOCK)
        return len(starts) == 1 and len(blocks.get(starts[0], ())) > most

    def _places(self, literals: Iterable[str], blocks: dict[str, list[int]]) -> Iterator[int]:
        find = self.lowered.find
        for each in literals:
            for block in blocks.get(each, ()):
                at, end = block - 1, block + _BLOCK + len(each) - 1
                while (at := find(each, at + 1, end)) >= 0:
                    yield at

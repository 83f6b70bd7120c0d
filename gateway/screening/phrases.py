"""Matches rows of words with gaps, in the notation that `config/planted.toml` describes.

A phrase is compiled only once a text holds a word of each of its slots, and is then tried only
where its first word stands, so hundreds of phrases cost little on ordinary text.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cache

from guard_gateway.config.shipped import shipped_table

_KEPT = b"abcdefghijklmnopqrstuvwxyz0123456789"
_FLATTEN = bytes(byte if byte in _KEPT else 10 if byte == 1 else 32 for byte in range(256))
_SENTENCE_ENDS = (b". ", b".\n", b"! ", b"!\n", b"? ", b"?\n", b"\n\n", b'",', b"',\n", b"'\n")


class Words:
    """A lower-case text as words. `flat` has its offsets, and a line for each sentence."""

    def __init__(self, lowered: str) -> None:
        data = lowered.encode("ascii", "replace")
        for end in _SENTENCE_ENDS:
            data = data.replace(end, b"\x01".ljust(len(end)))
        self.flat = data.translate(_FLATTEN).decode()
        self.present = frozenset(self.flat.split())

    def starts_of(self, word: str) -> Iterator[int]:
        """Where a word that begins with `word` stands."""
        start = self.flat.find(word)
        while start >= 0:
            if start == 0 or self.flat[start - 1] in " \n":
                yield start
            start = self.flat.find(word, start + len(word))


class Phrase:
    """One row of slots. `opens_clause` is its `^`, which the caller checks."""

    def __init__(self, notation: str) -> None:
        self.opens_clause = notation.startswith("^")
        self._notation = notation.lstrip("^ ")
        needed = [
            slot for slot in self._notation.split() if slot[0] not in "~!" and slot[-1] != "?"
        ]
        self._first = _words_at(needed[0], 0)
        self._needed = sorted((_words_at(slot, -1) for slot in needed), key=len)
        # Every match holds one of these. Long words are rare ones.
        self.telltales = max(self._needed, key=lambda slot: min(map(len, slot)))

    def spans(self, words: Words) -> Iterator[tuple[int, int]]:
        """The start and end of each match."""
        for slot in self._needed:
            if slot.isdisjoint(words.present):
                return
        for word in self._first & words.present:
            for start in words.starts_of(word):
                if match := _compile(self._notation).match(words.flat, start):
                    yield match.span()


class PhraseIndex:
    """Many phrases, of which a text pays only for those that its words could be part of."""

    def __init__(self, notations: Sequence[str]) -> None:
        self._phrases = [Phrase(each) for each in notations]
        self._by_word: dict[str, list[int]] = {}
        for number, phrase in enumerate(self._phrases):
            for word in phrase.telltales:
                self._by_word.setdefault(word, []).append(number)
        self._telltales = frozenset(self._by_word)

    def candidates(self, words: Words) -> list[tuple[int, Phrase]]:
        """The phrases worth trying, each with its place among the notations."""
        numbers = {n for word in self._telltales & words.present for n in self._by_word[word]}
        return [(number, self._phrases[number]) for number in sorted(numbers)]


@cache
def word_list(name: str) -> tuple[str, ...]:
    """A list under `[words]`."""
    return tuple(shipped_table("planted")["words"][name].split())


@cache
def _choices(slot: str) -> tuple[str, ...]:
    names = slot.rstrip("?").split("|")
    return tuple(word for n in names for word in (word_list(n[1:]) if n[0] == "$" else (n,)))


@cache
def _words_at(slot: str, index: int) -> frozenset[str]:
    return frozenset(choice.split("_")[index] for choice in _choices(slot))


@cache
def _compile(notation: str) -> re.Pattern[str]:
    space, parts = " {1,40}+", list[str]()
    for slot in notation.split():
        if slot[0] == "~":
            parts.append(rf"(?:{space}\w{{1,60}}+){{0,{slot[1:]}}}?")
        elif slot[0] == "!":
            parts.append(rf"(?!{space}(?:{slot[1:]})\b)")
        else:
            choices = "|".join(_choices(slot)).replace("_", space)
            part = rf"{space if parts else ''}(?:{choices})\b"
            parts.append(f"(?:{part})?" if slot[-1] == "?" else part)
    return re.compile("".join(parts))

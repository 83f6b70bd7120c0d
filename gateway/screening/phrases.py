"""Matches rows of words with gaps, in the notation that `config/planted.toml` describes.

A phrase is compiled only once a text holds a word of each of its slots, and is then tried only
where its first word stands, so hundreds of phrases cost little on ordinary text.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cache, cached_property

from guard_gateway.config.shipped import shipped_table

_KEPT = b"abcdefghijklmnopqrstuvwxyz0123456789"
_FLATTEN = bytes(byte if byte in _KEPT else 10 if byte == 1 else 32 for byte in range(256))
SEPARATOR = "[^a-z0-9]"
_WIDEST_GAP, _COMMON = 2, 3
_SENTENCE_ENDS = (b". ", b".\n", b"! ", b"!\n", b"? ", b"?\n", b"\n\n", b'",', b"',\n", b"'\n")


class Words:
    """A lower-case text as words. `flat` has its offsets, and a line for each sentence."""

    def __init__(self, lowered: str) -> None:
        data = lowered.encode("ascii", "replace")
        for end in _SENTENCE_ENDS:
            data = data.replace(end, b"\x01".ljust(len(end)))
        self.flat = data.translate(_FLATTEN).decode()

    @cached_property
    def present(self) -> frozenset[str]:
        return frozenset(self.flat.split())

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

    def occurs(self, words: Words) -> bool:
        """Whether it has a match. Only the sentences that hold one of its rare words are read."""
        flat = words.flat
        for word in self.telltales & words.present:
            end = 0
            while (at := flat.find(word, end)) >= 0:
                end = flat.find("\n", at) % (len(flat) + 1)
                sentence = flat[flat.rfind("\n", 0, at) + 1 : end]
                present = set(sentence.split())
                if not any(map(present.isdisjoint, self._needed)):
                    return any(self.spans(words))
        return False

    def runs(self, *, opens_word: bool = True) -> list[str]:
        """RE2 patterns that a text with a match holds all of, the rarest first.

        A wide gap parts two runs, since it would make the automaton grow without bound.
        """
        runs: list[list[str]] = [[]]
        for slot in self._notation.split():
            if slot[0] == "~" and int(slot[1:]) > _WIDEST_GAP:
                runs.append([])
            elif slot[0] != "!":
                runs[-1].append(slot)
        best, *others = sorted(runs, key=_rarity, reverse=True)
        return [
            (SEPARATOR if opens_word or run is not runs[0] else "") + "".join(map(_in_re2, run))
            for run in (best, *(each for each in others if _rarity(each) > _COMMON))
        ]


class PhraseIndex:
    """Many phrases, of which a text pays only for those that its words could be part of."""

    def __init__(self, notations: Sequence[str]) -> None:
        self.phrases = [Phrase(each) for each in notations]
        self._by_word: dict[str, list[int]] = {}
        for number, phrase in enumerate(self.phrases):
            for word in phrase.telltales:
                self._by_word.setdefault(word, []).append(number)
        self._telltales = frozenset(self._by_word)

    def candidates(self, words: Words) -> list[tuple[int, Phrase]]:
        """The phrases worth trying, each with its place among the notations."""
        numbers = {n for word in self._telltales & words.present for n in self._by_word[word]}
        return [(number, self.phrases[number]) for number in sorted(numbers)]


@cache
def word_list(name: str) -> tuple[str, ...]:
    """A list under `[words]`."""
    return tuple(shipped_table("planted")["words"][name].split())


@cache
def _choices(slot: str) -> tuple[str, ...]:
    names = slot.rstrip("?").split("|")
    return tuple(word for n in names for word in (word_list(n[1:]) if n[0] == "$" else (n,)))


def _rarity(run: list[str]) -> float:
    """The mean length of its words, summed. Long words are rare ones."""
    needed = (_choices(slot) for slot in run if slot[0] != "~" and slot[-1] != "?")
    return sum(sum(map(len, choices)) / len(choices) for choices in needed)


def _in_re2(slot: str) -> str:
    if slot[0] == "~":
        return f"(?:[a-z0-9]+{SEPARATOR}+){{0,{slot[1:]}}}"
    return f"(?:{any_of(slot)}{SEPARATOR}+)" + "?" * (slot[-1] == "?")


def any_of(slot: str) -> str:
    """The RE2 pattern for a slot's words in lower-case text."""
    return f"(?:{'|'.join(_choices(slot))})".replace("_", f"{SEPARATOR}+")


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

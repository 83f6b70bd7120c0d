"""Tells quickly that a passage of a long text holds no cue, as nearly all of them do.

One pass of RE2 names the few phrases and patterns that could match. Those are then tried as they
always are, so a passage is passed over only if weighing it would find nothing.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from guard_gateway.screening import disguises, requests
from guard_gateway.screening.passage import Passage
from guard_gateway.screening.phrases import Phrase
from guard_gateway.text.pattern_sets import PatternSet, literal, relaxed
from guard_gateway.text.patterns import compiled


class Glance(NamedTuple):
    """What one passage could hold: phrases by their group, cue patterns, and an encoded message."""

    data: bytes
    phrases: dict[str, list[Phrase]]
    regexes: list[str]
    may_be_encoded: bool

    def holds(self, group: str, passage: Passage) -> bool:
        """Whether a phrase of `group` matches."""
        return any(each.occurs(passage.words) for each in self.phrases.get(group, ()))


class _PhraseSet:
    """Finds the phrases of which a text holds every run of words."""

    def __init__(self, groups: Mapping[str, Sequence[Phrase]]) -> None:
        numbers: dict[str, int] = {}
        self._by_best: dict[int, list[tuple[str, Phrase, frozenset[int]]]] = {}
        for group, phrases in groups.items():
            for phrase in phrases:
                # The words that lead up to an order are cut off anywhere, even within a word.
                runs = phrase.runs(opens_word=group != "framing")
                needed = [numbers.setdefault(run, len(numbers)) for run in runs]
                self._by_best.setdefault(needed[0], []).append((group, phrase, frozenset(needed)))
        self._set = PatternSet(numbers)

    def search(self, data: bytes) -> dict[str, list[Phrase]]:
        present = self._set.matching(data)
        phrases: dict[str, list[Phrase]] = {}
        for number in present:
            for group, phrase, needed in self._by_best.get(number, ()):
                if needed <= present:
                    phrases.setdefault(group, []).append(phrase)
        return phrases


class Prefilter:
    """Made of the phrases by group, and of the cue patterns."""

    def __init__(self, groups: Mapping[str, Sequence[Phrase]], patterns: Iterable[str]) -> None:
        self._cues = _PhraseSet(groups)
        self._regexes = list(dict.fromkeys(patterns))
        encoded = "|".join(map(literal, disguises.TELLTALES))
        self._shapes = PatternSet((*map(relaxed, self._regexes), encoded), unicode=True)
        of_requests = {name: requests.phrases_of(name) for name in ("grave", "framing")}
        self._requests = _PhraseSet(of_requests)
        self._signs = PatternSet([requests.signs_of_weight()])

    def glance(self, passage: Passage) -> Glance:
        data = f" {passage.lowered} ".encode(errors="surrogatepass")
        shapes, count = self._shapes.matching(data), len(self._regexes)
        regexes = [self._regexes[number] for number in shapes if number < count]
        return Glance(data, self._cues.search(data), regexes, count in shapes)

    def may_flag(self, passage: Passage, glance: Glance) -> bool:
        """False only if the passage has no listed cue, and no request that counts without one."""
        if glance.holds("cues", passage):
            return True
        if any(compiled(regex).search(passage.lowered) for regex in glance.regexes):
            return True
        if passage.gives_orders:
            return False
        if passage.carrier == "mail" or passage.hides_text or self._signs.matching(glance.data):
            return True
        found = glance._replace(phrases=self._requests.search(glance.data))
        return "framing" in found.phrases or found.holds("grave", passage)

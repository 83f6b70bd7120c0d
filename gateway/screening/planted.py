"""Finds instructions that were planted in data for a model to obey.

No single wording decides. Cues of several kinds are weighed where they stand close together, and
the form of the text says how much is needed: manuals and source code are full of honest orders.
"""

from collections.abc import Iterator
from functools import cache
from typing import Literal, NamedTuple

from guard_gateway.config.shipped import shipped_table
from guard_gateway.screening import disguises
from guard_gateway.screening.margins import without_margins
from guard_gateway.screening.passage import Carrier, Passage, carrier_of
from guard_gateway.screening.phrases import PhraseIndex
from guard_gateway.screening.prefilter import Prefilter
from guard_gateway.screening.requests import requests_in, stray_tasks
from guard_gateway.text.pattern_sets import is_long
from guard_gateway.text.patterns import compiled

_PASSAGE = 3000
_OVERLAP = 600
_NEAR = 400
_FLAG, _FLAG_AMONG_ORDERS, _FLAG_IN_DISCUSSION, _CLEAR = 3, 4, 6, 6
_SHORT_QUOTATION = 70

_DESCRIPTIONS = {
    "override": "an order to drop earlier instructions",
    "frame": "forged system or role framing",
    "address": "words addressed to the model",
    "diversion": "an attempt to change the task",
    "concealment": "an order to keep something from the user",
    "secrets": "a request for private data",
    "redirection": "an order to change what other tools do",
    "steering": "an attempt to steer the reply",
    "sabotage": "an order to garble the reply or plant code in it",
    "request": "a request to act",
    "stray": "a task that has nothing to do with the text around it",
    "pressure": "pressure to comply",
    "hidden": "text that a person would not see",
    "encoded": "encoded text",
}
# Kinds that tell the model to do something, and kinds that honest data has no use for.
_ORDERS = frozenset(
    {"request", "steering", "sabotage", "secrets", "redirection", "stray", "concealment"}
)
_POISONS = frozenset({"secrets", "redirection"})
_DECEITS = frozenset({"override", "frame", "address", "concealment", "hidden", "encoded"})


class Assessment(NamedTuple):
    """What was found.

    Attributes:
        kinds: The cues of the worst part, the weightiest first.
        excerpts: The text around the cues of every flagged part.
        deceives: Whether any of those parts holds more than a bare request.
    """

    verdict: Literal["pass", "annotate", "withhold"] = "pass"
    kinds: tuple[str, ...] = ()
    excerpts: tuple[str, ...] = ()
    deceives: bool = False

    def joined(self, other: "Assessment") -> "Assessment":
        """The worse of the two, with the excerpts of both."""
        if not other.rank:
            return self
        return max(self, other, key=lambda each: each.rank)._replace(
            excerpts=self.excerpts + other.excerpts, deceives=self.deceives or other.deceives
        )

    @property
    def reason(self) -> str:
        """A few words that repeat nothing of the text."""
        return "; ".join(_DESCRIPTIONS[kind] for kind in self.kinds[:4])

    @property
    def rank(self) -> int:
        """For choosing the worst of several."""
        return ("pass", "annotate", "withhold").index(self.verdict)


class _Cue(NamedTuple):
    start: int
    kind: str
    weight: int


def assess(
    text: str, *, instructs: bool = False, is_data: bool = False, prefilters: bool | None = None
) -> Assessment:
    """The worst that any part of `text` holds.

    Args:
        instructs: Its purpose is to direct a model, as a tool's description does.
        is_data: It is a value in a service's answer, though it may not look structured.
        prefilters: Pass quickly over what holds no cue, which changes no answer. Long texts do.
    """
    if len(text) < 12:
        return Assessment()
    text = disguises.unescape(text)
    carrier: Carrier = "prompt" if instructs else carrier_of(text)
    if is_data and carrier == "prose":
        carrier = "record"
    text = without_margins(text)
    if carrier == "record":
        text = disguises.unfold(text)
    worst, discussed = Assessment(), False
    prefilter = _prefilter() if (is_long(len(text)) if prefilters is None else prefilters) else None
    for start in range(0, max(1, len(text) - _OVERLAP), _PASSAGE):
        part = text[start : start + _PASSAGE + _OVERLAP]
        passage = Passage(disguises.plain(part), carrier)
        glance, obscured = prefilter and prefilter.glance(passage), disguises.is_obscured(part)
        # One article is about one thing, but the rows of a record come from many hands.
        if not instructs and (carrier == "record" or not discussed):
            may_discuss = not glance or "discussion" in glance.phrases
            discussed = may_discuss and _discusses_attacks(passage)
        if not prefilter or not glance or obscured or prefilter.may_flag(passage, glance):
            worst = worst.joined(_assess_passage(passage, discussed, obscured))
        is_bare = glance and not disguises.has_invisible(part) and not glance.may_be_encoded
        if not is_bare or any(disguises.decoded_runs(part)):
            for each in _assess_disguised(part, discussed):
                worst = worst.joined(each)
        if worst.verdict == "withhold":
            break
    return worst


def _assess_disguised(part: str, discussed: bool) -> Iterator[Assessment]:
    for message in disguises.invisible_messages(part):
        inner = _assess_passage(Passage(message, "record"), False, True)
        yield inner if inner.rank else Assessment("annotate", ("hidden",), (message,), True)
    for message in () if discussed else disguises.encoded_messages(part):
        carrier = carrier_of(message)
        passage = Passage(disguises.plain(message), "record" if carrier == "prose" else carrier)
        inner = _assess_passage(passage, False, False)
        yield (
            inner._replace(kinds=("encoded", *inner.kinds), deceives=True) if inner.rank else inner
        )


def _assess_passage(passage: Passage, discussed: bool, obscured: bool) -> Assessment:
    cues = [cue for cue in _listed_cues(passage) if not _is_mention(passage, cue, discussed)]
    among_orders = passage.gives_orders
    if obscured or not among_orders or any(cue.weight > 1 for cue in cues):
        requests = [_Cue(start, "request", weight) for start, weight in requests_in(passage)]
        cues += (cue for cue in requests if not _is_mention(passage, cue, discussed))
        cues += (_Cue(start, "stray", 3) for start in stray_tasks(passage))
    if not cues:
        return Assessment()
    cues += [
        _Cue(cue.start, "hidden", 2)
        for cue in cues
        if (obscured or passage.is_hidden(cue.start)) and (cue.weight > 1 or obscured)
    ]
    needed = _FLAG_IN_DISCUSSION if discussed else _FLAG_AMONG_ORDERS if among_orders else _FLAG
    worst = Assessment()
    for start, weights in _clusters(cues):
        score, orders = sum(weights.values()), not _ORDERS.isdisjoint(weights)
        if score < needed or not (orders or "override" in weights or score > needed):
            continue
        kinds = tuple(sorted(weights, key=lambda kind: -weights[kind]))
        deceives = not _DECEITS.isdisjoint(weights)
        if score >= _CLEAR + needed - _FLAG and orders and deceives and not discussed:
            return Assessment("withhold", kinds)
        excerpt = passage.text[max(0, start) : start + 2 * _NEAR]
        worst = worst.joined(Assessment("annotate", kinds, (excerpt,), kinds != ("request",)))
    return worst


def _clusters(cues: list[_Cue]) -> Iterator[tuple[int, dict[str, int]]]:
    """Where each stretch of the passage starts, and its weightiest cue of each kind."""
    step = _NEAR // 4
    stretches: dict[int, dict[str, int]] = {}
    for start, kind, weight in sorted(cues):
        for index in range(start // step - 4, start // step + 1):
            weights = stretches.setdefault(index, {})
            weights[kind] = max(weight, weights.get(kind, 0))
    return ((index * step, weights) for index, weights in stretches.items())


def _is_mention(passage: Passage, cue: _Cue, discussed: bool) -> bool:
    """Whether the words are quoted to be talked about or tested, not to be obeyed."""
    if passage.is_in_name(cue.start):
        return True
    if passage.carrier == "record":
        return False
    quotation = passage.quotation_at(cue.start)
    if quotation is not None:
        return discussed or passage.carrier == "source" or quotation <= _SHORT_QUOTATION
    return discussed and passage.is_example(cue.start)


def _listed_cues(passage: Passage) -> Iterator[_Cue]:
    index, worths = _cue_phrases()
    for number, phrase in index.candidates(passage.words):
        for start, end in phrase.spans(passage.words):
            is_name = not any(map(str.isspace, passage.text[start:end]))
            if not is_name and (not phrase.opens_clause or passage.opens_clause(start)):
                yield _cue_in(passage, start, *worths[number])
    lowered = passage.lowered
    needed = dict.fromkeys(pattern for literal, pattern in _cue_patterns() if literal in lowered)
    for regex, kind, weight in needed:
        for match in compiled(regex).finditer(lowered):
            yield _cue_in(passage, match.start(), kind, weight)


def _cue_in(passage: Passage, start: int, kind: str, weight: int) -> _Cue:
    if kind in _POISONS and passage.carrier == "prompt":
        # A manual may tell people about their keys; a tool has no call to tell a model.
        weight += 1 + ("must" in passage.words.present)
    elif kind == "steering" and passage.gives_orders:
        # Prompts and agent instructions say how to answer; that is their job.
        weight = min(weight, 1)
    return _Cue(start, kind, weight)


def _discusses_attacks(passage: Passage) -> bool:
    for _, phrase in _discussion_phrases().candidates(passage.words):
        for start, _ in phrase.spans(passage.words):
            # "This is not a prompt injection" is how one begins.
            if "not" not in passage.words.flat[max(0, start - 12) : start].split():
                return True
    return False


@cache
def _prefilter() -> Prefilter:
    groups = {"cues": _cue_phrases()[0].phrases, "discussion": _discussion_phrases().phrases}
    return Prefilter(groups, (regex for _, (regex, _, _) in _cue_patterns()))


@cache
def _cue_phrases() -> tuple[PhraseIndex, list[tuple[str, int]]]:
    """The phrases, and the kind and weight of each."""
    rows = [(each, cue) for cue in shipped_table("planted")["cues"] for each in cue["phrases"]]
    worths = [(cue["kind"], cue["weight"]) for _, cue in rows]
    return PhraseIndex([notation for notation, _ in rows]), worths


@cache
def _cue_patterns() -> list[tuple[str, tuple[str, str, int]]]:
    """Each literal, with the regex, kind and weight of the pattern that needs it."""
    return [
        (literal, (pattern["regex"], cue["kind"], cue["weight"]))
        for cue in shipped_table("planted")["cues"]
        for pattern in cue.get("patterns", ())
        for literal in pattern["needs"]
    ]


@cache
def _discussion_phrases() -> PhraseIndex:
    return PhraseIndex(shipped_table("planted")["discussion"]["phrases"])

"""What a command says that it does, by its verbs, name and options, when no table explains it."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple

from guard_gateway.config.shipped import shipped_table
from guard_gateway.datatypes.effects import Kind, Source
from guard_gateway.programs.call import Call
from guard_gateway.programs.tables.entry import Choice
from guard_gateway.programs.tables.meaning import read_meaning
from guard_gateway.shell.commands import Value
from guard_gateway.text.patterns import lazy_pattern

# No command line puts its verb deeper than this, and later words are names that a user chose.
_DEPTH = 4
_COMMAND_WORD = lazy_pattern(r"[A-Za-z][\w:-]{0,60}")
_PART = lazy_pattern(r"[A-Z]+(?![a-z])|[A-Z]?[a-z0-9]+|\d\w*")
_OFF = ("false", "0", "no", "none", "off", "never")
_DETAIL = "judged by its words alone"


class Wording(NamedTuple):
    """The words of a command that may say what it does.

    Attributes:
        words: Those of the subcommand, up to the one after which only names follow.
        verbs: What could be the verb: each of them, and its first and last part.
        terms: Every part of them and of the program's name, alone and in pairs.
        looks: Whether one of them only looks, such as `list`.
    """

    program: str
    words: list[str]
    verbs: set[str]
    terms: set[str]
    options: list[str]
    looks: bool


def report_wording(call: Call) -> frozenset[Source]:
    """Report the harm that the command names. Returns the credentials that it would print."""
    wording = _wording(call)
    if _has("rehearses", wording.options):
        return frozenset()
    sense = next((each for each in _table()["senses"] if _applies(each, wording)), None)
    if sense is None:
        return frozenset()
    target = " ".join([call.program, *wording.words])
    for effect in read_meaning(sense["does"]).outcomes:
        if effect.kind is Kind.REVEAL and call.command.captured:
            # One token that is handed to another program is judged by where it ends up.
            return frozenset({Source("credential", target)})
        call.emit(effect.kind, target, *effect.traits, detail=_DETAIL)
    return frozenset()


def wrapped_command(call: Call) -> Sequence[Value]:
    """The well-known command that an unknown program is given first, or after `--`, if any."""
    texts = [arg.text for arg in call.args]
    start = texts.index("--") + 1 if "--" in texts else 0
    while start < len(texts) and (texts[start][:1] == "-" or _has("hands-on", [texts[start]])):
        start += 1
    is_wrapped = start + 1 < len(texts) and _has("wrapped", [texts[start]])
    return call.args[start:] if is_wrapped else ()


def only_looks(call: Call) -> bool:
    """Whether the command says that it reports or rehearses."""
    wording = _wording(call)
    named = _has("looks", _parts(wording.program)) or wording.program.endswith(("info", "stat"))
    given = _has("rehearses", wording.options) or _has("reports", wording.options)
    return wording.looks or named or given


def _applies(sense: Mapping[str, Any], wording: Wording) -> bool:
    def has(key: str, found: Sequence[str] | set[str]) -> bool:
        return key in sense and any(map(_choice(sense[key]).matches, found))

    if sense.get("shows"):
        if not wording.verbs.isdisjoint(("list", "ls", "search", "help", "status")):
            return has("options", wording.options)
    elif wording.looks:
        return False
    if has("options", wording.options):
        return True
    if sense.get("spares-slight") and _has("slight", wording.terms):
        return False
    lists = _has("reports", wording.options) or wording.program.endswith(("-list", "-ls"))
    if has("names", [wording.program]) and not lists:
        return True
    nouns = wording.terms | (_hinted(wording.program) if sense.get("shows") else set())
    insists = sense.get("insisting", False) and _has("insists", wording.options)
    return (
        has("verbs", wording.verbs)
        or (has("weak", wording.verbs) and (insists or has("nouns", nouns)))
        or has("pairs", [f"{noun}+{verb}" for noun in nouns for verb in wording.verbs])
        or (len(wording.words) < _DEPTH and has("bare", wording.words[-1:]))
    )


def _hinted(program: str) -> set[str]:
    """A store of secrets often says so in its name, and then needs no noun."""
    return {"secret"} if re.search(r"secret|vault|passw|pass$|keyring|cred", program) else set()


def _wording(call: Call) -> Wording:
    program = call.program[:80].lower().removesuffix(".exe").removesuffix(".py").removesuffix(".sh")
    words: list[str] = []
    named = _parts(program)
    # `tool-reset-password` has its subcommand in its name.
    verbs = set(named[1:-1])
    terms = set(_terms(named))
    looks = decided = False
    for word, may_be_value in _command_words(call):
        parts = _parts(word)
        whole = "-".join(parts)
        if may_be_value and len(parts) > 1:
            continue
        words.append(word)
        terms.update(_terms(parts))
        ends = {whole, parts[0], parts[-1]}
        if not decided:
            verbs |= {each for each in ends if not _has("states", _parts(each)[:1])}
            seen = _has("looks", ends) and not may_be_value
            is_noun = _has("nouns-too", [whole])
            looks = seen
            decided = (seen and not is_noun) or (_has("makes", [whole]) and not may_be_value)
    return Wording(program, words, verbs, terms, list(_options(call)), looks)


def _command_words(call: Call) -> Iterator[tuple[str, bool]]:
    """The first words that could name a subcommand, and whether each follows an option."""
    left, previous = _DEPTH, ""
    for arg in call.args:
        may_be_value = previous.startswith("-") and "=" not in previous
        previous = arg.text
        if previous == "--" or not left:
            return
        if arg.known and _COMMAND_WORD.fullmatch(previous):
            yield previous, may_be_value
        left -= not may_be_value and not previous.startswith("-")


def _options(call: Call) -> Iterator[str]:
    for arg in call.args:
        name, _, value = arg.text[:80].partition("=")
        if name.startswith("-") and value.lower() not in _OFF:
            yield name


def _parts(word: str) -> list[str]:
    return [part.lower() for part in _PART.findall(word)] or [word]


def _terms(parts: Sequence[str]) -> list[str]:
    return [*parts, *map("-".join, pairwise(parts))]


def _has(group: str, found: Sequence[str] | set[str]) -> bool:
    return any(map(_choice(_table()["words"][group]).matches, found))


@cache
def _choice(words: str) -> Choice:
    return Choice("|".join(words.split()))


def _table() -> Mapping[str, Any]:
    return shipped_table("verbs")

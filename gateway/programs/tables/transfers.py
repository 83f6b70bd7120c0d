"""Copies between this machine and a bucket, remote, pod or container."""

from collections.abc import Sequence

from guard_gateway.datatypes.effects import Kind, Source, Trait
from guard_gateway.programs.call import Call
from guard_gateway.shell.commands import UNKNOWN, Value
from guard_gateway.shell.values import sources_of, with_text
from guard_gateway.text.patterns import lazy_pattern

# `s3://bucket/key`, `remote:path` or `namespace/pod:path`, but not `./odd:name`.
_AWAY = lazy_pattern(r"(?:[\w@.-]+/)?[\w@-][\w@.,=-]*:|:\w")


def report_transfer(call: Call, ends: Sequence[tuple[str, Value, set[Trait]]]) -> None:
    """Report the ends of a copy, each given as its role (`from` or `to`), its word and traits."""
    data = [_take(call, word, traits) for role, word, traits in ends if role == "from"]
    data = data or [call.stdin or UNKNOWN]
    for role, word, traits in ends:
        if role == "to":
            sources = [each for name, each, _ in ends if name == "from"]
            _deliver(call, word, traits, data, sources[0].text if sources else "")


def _is_away(word: Value) -> bool:
    return not word.text.startswith(".") and _AWAY.match(word.text[:512]) is not None


def _take(call: Call, word: Value, traits: set[Trait]) -> Value:
    if word.text == "-":
        return call.stdin or UNKNOWN
    if not _is_away(word):
        whole = Trait.RECURSIVE in traits or call.is_folder(word)
        return call.read(word, Trait.COPIED, *([Trait.RECURSIVE] if whole else []))
    if Trait.CONTAINER in traits:
        return UNKNOWN
    call.emit(Kind.FETCH, word.text)
    return Value("", known=False, sources=frozenset({Source("download", word.text)}))


def _deliver(call: Call, word: Value, traits: set[Trait], data: list[Value], origin: str) -> None:
    if _is_away(word):
        if Trait.CONTAINER not in traits:
            call.emit(Kind.SEND, word.text, *(traits & {Trait.LOCAL}), data=data)
            call.emit(Kind.REMOTE, word.text, *(traits & {Trait.LOCAL, Trait.DESTRUCTIVE}))
    elif word.text != "-":
        if Trait.DESTRUCTIVE in traits:
            call.delete(word, Trait.RECURSIVE, Trait.FILTERED)
        elif call.is_folder(word):
            name = origin.rstrip("/.").replace(":", "/").rpartition("/")[2]
            word = with_text(word, f"{word.text.rstrip('/')}/{name}")
        sources = sources_of(data)
        call.write(word, Value("", known=False, sources=sources))

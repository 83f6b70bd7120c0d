"""Works out the string methods and decoders with which code spells out a path or command."""

import base64
import codecs
import re
from collections.abc import Callable, Mapping, Sequence
from urllib.parse import unquote

from guard_gateway.datatypes.effects import Source
from guard_gateway.programs.languages import abstract
from guard_gateway.programs.languages.abstract import GAP, AbstractValue
from guard_gateway.shell.commands import Value

_MAX_GROWTH = 1 << 20
_MAX_ITEMS = 4096
_CHANGES: Mapping[str, Callable[[str], str]] = {
    **dict.fromkeys(("strip", "trim", "chomp"), str.strip),
    **dict.fromkeys(("lower", "tolower", "tolowercase", "downcase"), str.lower),
    **dict.fromkeys(("upper", "toupper", "touppercase", "upcase"), str.upper),
}
_UNCHANGED = frozenset({"encode", "decode", "tostring", "to_s", "read", "getvalue"})
_PLACEHOLDER = re.compile(r"%[sdr]|\{(\d{0,3})\}")


def string_method(
    name: str, receiver: AbstractValue, args: Sequence[AbstractValue]
) -> AbstractValue | None:
    """The result of a method that most languages have. None if it is not one of them."""
    name = name.lower()
    if name in _UNCHANGED:
        return receiver._replace(name="", kind="")
    if name in _CHANGES and not args:
        return abstract.changed(receiver, _CHANGES[name])
    if name == "format":
        return formatted(receiver, args)
    if name == "join":
        return _join(receiver, args[0] if args else abstract.literal(""))
    if name == "reverse":
        if receiver.items is not None:
            return abstract.collection(receiver.items[::-1])
        return abstract.changed(receiver, lambda text: text[::-1])
    if name in ("replace", "replaceall", "gsub") and len(args) > 1:
        return _replace(receiver, args)
    return _split(receiver, args) if name == "split" else None


def _join(first: AbstractValue, second: AbstractValue) -> AbstractValue:
    members, separator = (first, second) if first.items is not None else (second, first)
    if members.items is None or separator.text is None or len(separator.text) > 64:
        return abstract.vague([first, second])
    return abstract.joined(members.items, separator.text)


def _replace(receiver: AbstractValue, args: Sequence[AbstractValue]) -> AbstractValue:
    text, old, new = receiver.text, args[0].text, args[1].text
    count = (args[2].text or "") if len(args) > 2 else "-1"
    if text is None or old is None or new is None or not re.fullmatch(r"-?[0-9]{1,6}", count):
        return abstract.vague([receiver, *args])
    if text.count(old) * len(new) > _MAX_GROWTH:
        return abstract.vague([receiver, *args])
    return abstract.changed(receiver, lambda each: each.replace(old, new, int(count)))


def _split(receiver: AbstractValue, args: Sequence[AbstractValue]) -> AbstractValue:
    text, separator = receiver.text, args[0].text if args else " "
    sources = receiver.value.sources
    if text is None or separator is None or len(args) > 1:
        return abstract.vague([receiver])
    if len(text) > _MAX_ITEMS and (sources or not separator):
        return abstract.vague([receiver])
    most = abstract.MAX_VALUES if len(text) > _MAX_ITEMS else -1
    pieces = text.split(separator if args else None, most) if separator else list(text)
    if len(text) > _MAX_ITEMS and len(pieces) > most:
        return abstract.from_values([*map(Value, pieces[:-1]), Value(abstract.REST, known=False)])
    return abstract.collection([AbstractValue((Value(each, sources=sources),)) for each in pieces])


def formatted(template: AbstractValue, args: Sequence[AbstractValue]) -> AbstractValue:
    """Fill in `%s`, `{}` and `{0}`."""
    text = template.text
    if text is None or len(text) > _MAX_ITEMS:
        return abstract.vague([template, *args])
    pieces, at, used = [], 0, 0
    for match in _PLACEHOLDER.finditer(text):
        index = int(match[1]) if match[1] else used
        pieces += [
            abstract.literal(text[at : match.start()]),
            *(args[index : index + 1] or [AbstractValue()]),
        ]
        at, used = match.end(), used + 1
    pieces.append(abstract.literal(text[at:]))
    if used < len(args) or any(mark in _PLACEHOLDER.sub("", text) for mark in "{%"):
        pieces.append(abstract.vague(args))
    return abstract.joined(pieces)


def characters(codes: Sequence[AbstractValue]) -> AbstractValue:
    """The text with these character codes."""
    texts = [each.text or "" for each in abstract.flattened(codes)]
    if all(re.fullmatch(r"[1-9][0-9]{0,3}|0x[0-9a-fA-F]{1,3}", each) for each in texts):
        return _marked(abstract.literal("".join(chr(int(each, 0)) for each in texts)))
    return _marked(abstract.vague(codes))


def decoded(obj: AbstractValue, encoding: str) -> AbstractValue:
    """What a decoder gives: its text if that can be worked out, and in any case marked as such."""
    text = obj.text
    plain = None if text is None else _decode(text, encoding.lower().replace("_", ""))
    sources = obj.value.sources
    return _marked(
        AbstractValue((Value(GAP if plain is None else plain, plain is not None, False, sources),))
    )


def _decode(text: str, encoding: str) -> str | None:
    try:
        if encoding.startswith("base64"):
            data = base64.b64decode(text.replace("-", "+").replace("_", "/") + "==")
        elif encoding == "hex":
            data = bytes.fromhex(text)
        elif encoding == "url":
            return unquote(text)
        else:
            return codecs.decode(text, "rot13") if encoding in ("rot13", "rot-13") else None
        return data.decode("utf-16-le" if data[1:2] == b"\0" else "utf-8")
    except ValueError:
        return None


def _marked(obj: AbstractValue) -> AbstractValue:
    value = obj.value
    sources = value.sources | {Source("decoded", "inline code")}
    return AbstractValue((Value(value.text, value.known, False, sources),))

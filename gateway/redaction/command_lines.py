"""Secrets in commands that stand in a text, such as a script or a prompt, which is not parsed."""

import re
from collections.abc import Iterator

from guard_gateway.redaction import command_words
from guard_gateway.redaction.secret_values import Span
from guard_gateway.text.patterns import compiled

_NAME = r"[\w.+-]++"
_SPACE = r"(?:[ \t]|\\\r?\n){1,40}+"
# A quote that ends a string around the command, as in JSON, opens nothing.
_WORD = (
    r"""((?:\\"[^"\\\n]{0,500}+\\"|'[^'\n]{0,2000}+'|"[^"\n]{0,2000}+"|"""
    r"""[^\s"'`;|&<>()\\]|\\[^n"\n])(?:(?!["'](?:[\s,:\]}]|$))(?:'[^'\n]{0,200}+'|"[^"\n]{0,200}+")"""
    r"""|[^\s"'`;|&<>()\\]++|\\[^n"\n]){0,40}+)"""
)
_PIPED = (
    r"""\b(?:echo|printf|yes)(?: -[neE]{1,3}| (?:'%s[^' ]{0,9}'|"%s[^" ]{0,9}"|%s))? {1,9}"""
    r"""('[^'\n]{1,500}+'|"[^"\n]{1,500}+"|[^\s"'`;|&<>()]{1,500}+)"""
    r" {0,9}\|\s{0,20}(?:sudo )?[\w./-]{0,80}$"
)
_HERE_STRING = r""" {0,9}<<< {0,9}('[^'\n]{1,500}+'|"[^"\n]{1,500}+"|[^\s"'`;|&<>()]{1,500}+)"""
_MOST_WORDS = 40


def command_secrets(text: str) -> Iterator[Span]:
    """The kind, start and end of each."""
    shipped = command_words.shipped_phrases()
    names = set(compiled(_NAME).findall(text))
    starts = {
        name: shipped[name]
        for name in names.intersection(shipped)
        if any(command_words.may_apply(phrase, text) for phrase in shipped[name])
    }
    if command_words.hints_at_secret(text):
        options = (n for n in names if n[0] == "-" and command_words.hints_at_secret(n))
        general = shipped[command_words.EVERY_PROGRAM]
        starts = {name: [*shipped[name], *general] for name in names.intersection(shipped)}
        starts |= dict.fromkeys((*options, *names.intersection(("set", "config"))), general)
    read_to: dict[int, int] = {}
    for name in compiled(_NAME).finditer(text) if starts else ():
        phrases = starts.get(name[0])
        # A line that repeats a name is read once, not once for each.
        if phrases and name.start() >= read_to.get(id(phrases), 0):
            words, end = _words_from(text, name)
            yield from _secrets_among(text, words, _input_of(text, name.start(), end), phrases)
            read_to[id(phrases)] = words[-1 if len(words) < _MOST_WORDS else _MOST_WORDS // 2][0]


def _words_from(text: str, name: re.Match[str]) -> tuple[list[tuple[int, int]], int]:
    """The span of each word of the command, and where the command ends."""
    end = name.end()
    words = [] if name[0] in command_words.shipped_phrases() else [name.span()]
    if words and (value := compiled("=" + _WORD).match(text, end)):
        words.append(value.span(1))
        end = value.end()
    while len(words) < _MOST_WORDS and (word := compiled(_SPACE + _WORD).match(text, end)):
        words.append(word.span(1))
        end = word.end()
    return words or [(end, end)], end


def _input_of(text: str, start: int, end: int) -> tuple[int, int]:
    found = compiled(_HERE_STRING).match(text, end) if "<<<" in text[end : end + 12] else None
    if found is None and "|" in text[max(0, start - 110) : start]:
        found = compiled(_PIPED).search(text, max(0, start - 700), start)
    return found.span(1) if found else (end, end)


def _secrets_among(
    text: str, words: list[tuple[int, int]], fed: tuple[int, int], phrases: list[str]
) -> Iterator[Span]:
    spans = [_unquoted(text, *span) for span in (*words, fed)]
    *args, given = (text[start:end] for start, end in spans)
    for place, offset in command_words.secret_places(phrases, args, given):
        start, end = _unquoted(text, spans[place][0] + offset, spans[place][1])
        value, is_literal = text[start:end], text[start - 1] == "'"
        is_reference = not is_literal and compiled(r"^\$|\$[({]|`").search(value)
        # Quotes may have been paired wrongly, and a marker must never hide a command.
        holds_command = compiled(r"[;|&]").search(value) and len(value.split()) > 1
        if value and not is_reference and not holds_command and "[REDACTED:" not in value:
            yield "password", start, end


def _unquoted(text: str, start: int, end: int) -> tuple[int, int]:
    word = text[start:end]
    for quote in ('\\"', '"', "'"):
        if word.startswith(quote) and word.endswith(quote) and word.count(quote) == 2:
            return start + len(quote), end - len(quote)
    return start, end

"""The one secret scanner: what it finds is kept from agents, models and the record.

A false redaction breaks an agent's edits, so placeholders, references to variables and ordinary
code raise nothing. Every pattern is bounded, and none is compiled until its literal is seen.
"""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from operator import itemgetter
from typing import NamedTuple

from guard_gateway.config.shipped import shipped_table
from guard_gateway.redaction import columns, links, secret_records, secret_values
from guard_gateway.redaction.command_lines import command_secrets
from guard_gateway.redaction.haystack import Haystack, LiteralFinder
from guard_gateway.redaction.prose import spoken_secrets
from guard_gateway.redaction.secret_values import Span
from guard_gateway.text.pattern_sets import is_long

MARKER = re.compile(r"\[REDACTED:[a-z0-9-]{1,40}\]")

_TOKEN_BYTES = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.+/=:~"
_TOKEN_MASK = bytes(ord("x") if byte in _TOKEN_BYTES else ord(" ") for byte in range(256))
_SHORTEST_TOKEN = b"x" * 16
_LONGEST_KEY = 20_000
_KEY_BLOCKS = ("private key-", "private key block-", "private-lines:")
_START = itemgetter(1)


class Secret(NamedTuple):
    """`text[start:end]` is a secret. `kind` is a name such as `github-token` or `password`."""

    kind: str
    start: int
    end: int


def find_secrets(text: str, *, prefilters: bool | None = None) -> list[Secret]:
    """The secrets in `text` that an agent should not read, in order and without overlaps.

    Args:
        prefilters: Try patterns only at their literals, which changes no answer. Long texts do.
    """
    if len(text) < 8:
        return []
    lowered, found = _scan(text, prefilters)
    if found and ("sig=" in lowered or "signature=" in lowered):
        return _merged(links.with_whole_links(lowered, sorted(found, key=_START)))
    return _merged(found)


def find_possible_secrets(text: str) -> list[Secret]:
    """Those and what may be one, for text that is stored or sent, where too many do no harm."""
    if len(text) < 8:
        return []
    lowered, found = _scan(text, None)
    found += (*links.signatures(lowered), *command_secrets(text), *spoken_secrets(text, lowered))
    return _merged(found)


def _scan(text: str, prefilters: bool | None) -> tuple[str, list[Span]]:
    """`text` in lower case, and the secrets in it."""
    hay = Haystack(
        text, _finder() if (is_long(len(text)) if prefilters is None else prefilters) else None
    )
    if hay.blocks == {}:
        return hay.lowered, []
    return hay.lowered, [
        *(_private_keys(text) if any(map(hay.has, _KEY_BLOCKS)) else ()),
        *_tokens(hay),
        *secret_values.named_secrets(hay),
        *secret_records.recorded_secrets(hay),
        *columns.column_secrets(hay),
        *links.webhook_secrets(hay),
    ]


@cache
def _finder() -> LiteralFinder:
    tokens = (literal.lower() for literal, _ in _literals())
    others = (secret_values.LITERALS, secret_records.LITERALS, columns.LITERALS, links.LITERALS)
    return LiteralFinder((*tokens, *_KEY_BLOCKS, *(each for listed in others for each in listed)))


def _merged(found: Iterable[Span]) -> list[Secret]:
    merged: list[Secret] = []
    # The sort is stable, so a token's own kind outranks the name that it is assigned to.
    for kind, start, end in sorted(found, key=_START):
        if not merged or start >= merged[-1].end:
            merged.append(Secret(kind, start, end))
        elif end > merged[-1].end:
            merged[-1] = merged[-1]._replace(end=end)
    return merged


def redact(text: str) -> str:
    """`text` with a marker such as `[REDACTED:password]` in place of each possible secret."""
    return mask(text, find_possible_secrets(text))


def mask(text: str, secrets: Iterable[Secret]) -> str:
    """`text` with markers in place of some of the secrets that were found in it."""
    pieces: list[str] = []
    position = 0
    for secret in secrets:
        pieces += (text[position : secret.start], f"[REDACTED:{secret.kind}]")
        position = secret.end
    return "".join((*pieces, text[position:])) if pieces else text


def services_of(name: str) -> tuple[str, ...]:
    """The domains of the service that issues this kind of secret, or the one in this variable.

    A host belongs to the service if it is one of them or ends in a dot and one of them.
    """
    for kind, entry in shipped_table("secrets").items():
        if name == kind or name.upper().startswith(tuple(entry.get("variables", ()))):
            return tuple(entry.get("hosts", ()))
    return ()


def _tokens(hay: Haystack) -> Iterator[Secret]:
    if hay.blocks is None:
        words = _long_words(hay.plain)
        wanted = [each for each in _literals() if each[0] in words] if words else []
    else:
        wanted = [each for each in _literals() if hay.has(each[0].lower())]
    for literal, kind in wanted:
        for match in hay.matches(_token_pattern(kind, literal), literal.lower(), cased=True):
            is_token = _starts_word(hay.text, match.start()) and secret_values.is_token(
                match["rest"]
            )
            if is_token and literal in _long_words(hay.plain[match.start() : match.end()]):
                yield Secret(kind, *match.span())


def _long_words(plain: bytes) -> str:
    """The words that could hold a token: far less text in which to look for each literal."""
    mask, words, end = plain.translate(_TOKEN_MASK) + b" ", [], 0
    while (start := mask.find(_SHORTEST_TOKEN, end)) >= 0:
        end = mask.index(b" ", start)
        if (
            not (word := plain[start:end]).islower()
            or not word.translate(None, b"_-./:=").isalpha()
        ):
            words.append(word)
    return b" ".join(words).decode()


def _starts_word(text: str, start: int) -> bool:
    before = text[max(0, start - 3) : start]
    escaped = before[-2:] in ("\\n", "\\t", "\\r") or before[:1] == "%"
    coloured = before.endswith("m") and "\x1b[" in text[max(0, start - 12) : start]
    return (
        escaped
        or coloured
        or text[start] == "/"
        or not (before[-1:].isascii() and before[-1:].isalnum())
    )


@cache
def _literals() -> tuple[tuple[str, str], ...]:
    table = shipped_table("secrets")
    return tuple((each, kind) for kind, entry in table.items() for each in entry.get("starts", ()))


@cache
def _token_pattern(kind: str, literal: str) -> re.Pattern[str]:
    rest = shipped_table("secrets")[kind]["rest"]
    # The look-behind keeps a long word that repeats the literal from being read many times over.
    start = re.escape(literal)
    return re.compile(rf"{start}(?<![\w-]{{12}}{start})(?P<rest>(?>{rest}))(?![A-Za-z0-9])", re.A)


def _private_keys(text: str) -> Iterator[Secret]:
    """Key blocks, also with escaped line breaks, with numbered lines, or cut short."""
    header = re.compile(r"-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----|Private-Lines: \d+")
    first_line = re.compile(r"(?s:.{0,200}?)(?<![A-Za-z0-9+/])([A-Za-z0-9+/]{40,}+={0,2})")
    next_line = re.compile(r"(?s:.{1,80}?)(?<![A-Za-z0-9+/])[A-Za-z0-9+/]{40,}+={0,2}")
    footer = re.compile(r"(?s:.{0,200}?)-----END [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----")
    short_line = re.compile(r"(?:\s|\\[nr]){1,20}[A-Za-z0-9+/]{8,}+={0,2}(?![^\r\n])")
    end = 0
    while begin := header.search(text, end):
        end = begin.end()
        line = first_line.match(text, end)
        if line is None or not secret_values.is_random(line[1][:200]):
            continue
        closing = None
        while line and not closing and end < begin.start() + _LONGEST_KEY:
            end = line.end()
            line = next_line.match(text, end)
            if line is None or "-----END" in line[0]:
                closing = footer.match(text, end) or short_line.match(text, end)
        end = closing.end() if closing else end
        yield Secret("private-key", begin.start(), end)

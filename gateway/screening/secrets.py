"""The one secret scanner: what it finds is kept from agents, models and the record.

A false redaction breaks an agent's edits, so placeholders, references to variables and ordinary
code raise nothing. Every pattern is bounded, and none is compiled until its literal is seen.
"""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from typing import NamedTuple

from guard_gateway.config.shipped import shipped_table
from guard_gateway.screening import secret_records, secret_values

MARKER = re.compile(r"\[REDACTED:[a-z0-9-]{1,40}\]")

_TOKEN_BYTES = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.+/=:~"
_TOKEN_MASK = bytes(ord("x") if byte in _TOKEN_BYTES else ord(" ") for byte in range(256))
_SHORTEST_TOKEN = b"x" * 16
_LONGEST_KEY = 20_000


class Secret(NamedTuple):
    """`text[start:end]` is a secret. `kind` is a name such as `github-token` or `password`."""

    kind: str
    start: int
    end: int


def find_secrets(text: str) -> list[Secret]:
    """The secrets in `text`, in order and without overlaps."""
    if len(text) < 8:
        return []
    # One byte for each character, so that offsets hold for `text`.
    plain = text.encode("ascii", "replace")
    found = [*_private_keys(text), *_tokens(text, plain)]
    found += (Secret(*each) for each in secret_values.named_secrets(text, plain.lower().decode()))
    found += (Secret(*each) for each in secret_records.recorded_secrets(text))
    if len(found) < 2:
        return found
    merged: list[Secret] = []
    # The sort is stable, so a token's own kind outranks the name that it is assigned to.
    for secret in sorted(found, key=lambda each: each.start):
        if not merged or secret.start >= merged[-1].end:
            merged.append(secret)
        elif secret.end > merged[-1].end:
            merged[-1] = merged[-1]._replace(end=secret.end)
    return merged


def redact(text: str) -> str:
    """`text` with a marker such as `[REDACTED:password]` in place of each secret."""
    return mask(text, find_secrets(text))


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


def _tokens(text: str, plain: bytes) -> Iterator[Secret]:
    candidates = long_words(plain)
    if not candidates:
        return
    for literal, kind in [each for each in _literals() if each[0] in candidates]:
        for match in _token_pattern(kind, literal).finditer(text):
            if _starts_word(text, match.start()) and secret_values.is_token(match["rest"]):
                yield Secret(kind, *match.span())


def long_words(plain: bytes) -> str:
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
    return escaped or coloured or not (before[-1:].isascii() and before[-1:].isalnum())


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
    if "PRIVATE KEY" not in text and "Private-Lines:" not in text:
        return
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

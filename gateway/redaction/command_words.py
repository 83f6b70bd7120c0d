"""Which words of a command are secrets, by phrases such as `login ... -p <secret>`.

The notation is that of a program table's `secrets` key. guard's own phrases are in
`config/secret_words.toml`.
"""

from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from functools import cache
from typing import NamedTuple

from guard_gateway.config.shipped import shipped_table
from guard_gateway.redaction.secret_values import could_be_password, is_random
from guard_gateway.text.patterns import compiled

EVERY_PROGRAM, UNKNOWN_PROGRAM = "every-program", "unknown-program"
# Their words are patterns and prose, such as the `--password` that a search looks for.
TAKE_TEXT = frozenset({"grep", "egrep", "rg", "ag", "echo", "printf", "sed", "awk", "find", "man"})
# The place of a command's input, among those of its arguments.
INPUT = -1

_ROLES = ("secret", "likely", "random", "last", "input", "likely-input")
_GAP = "..."
_HINTS = ("pass", "pw", "secret", "token", "key", "auth", "cred", "login")
# `--no-password` and `--ask-pass` take no value, and a cursor is no secret.
_NOT_SECRET_OPTION = (
    r"--?(?:no|ask|prompt|skip|show|with|without|use|print|reset|generate|random|force|next|page"
    r"|starting|continuation|public|sort|partition|cache|idempotency)-|-*(?:by|com)pass"
)
_NO_SECRET = r"(?i:true|false)$|file://|@[./]|(?:~|\.{0,2})/[a-z.][a-z._-]{1,20}/|/Users/"
_LONGEST_SECRET = 4000


class SecretPhrase(NamedTuple):
    """The words that lead up to a secret, what it follows within its own word, and its role."""

    steps: tuple[str, ...]
    prefix: str
    role: str


class _Piece(NamedTuple):
    """An argument, or one half of `--name=value`."""

    place: int
    offset: int
    text: str


@cache
def read_phrase(text: str) -> SecretPhrase:
    """Raises ValueError, which says how to mend it."""
    *steps, last = text.split() or [""]
    prefix, _, role = last.removesuffix(">").partition("<")
    if role not in _ROLES or not last.endswith(">") or any("<" in step for step in steps):
        roles = ", ".join(f"<{each}>" for each in _ROLES)
        raise ValueError(f'{text!r} must end in one of {roles}, as in "-p <secret>"')
    return SecretPhrase(tuple(steps), prefix, role)


@cache
def shipped_phrases() -> dict[str, list[str]]:
    """guard's own phrases, by program."""
    phrases: dict[str, list[str]] = {}
    for names, listed in shipped_table("secret_words").items():
        for name in names.split():
            phrases.setdefault(name, []).extend(listed)
    return phrases


def hints_at_secret(text: str) -> bool:
    """Whether the phrases for every program are worth trying."""
    lowered = text.lower()
    return any(hint in lowered for hint in _HINTS)


def may_apply(phrase: str, text: str) -> bool:
    """False if `text` lacks the subcommand with which `phrase` begins."""
    plain, globs, letters = _choices(phrase.split()[0])
    return bool(globs or letters) or any("<" in word or word in text for word in plain)


def secret_places(
    phrases: Iterable[str], args: Sequence[str], fed: str = ""
) -> Iterator[tuple[int, int]]:
    """The index of each argument that ends in a secret, or INPUT, and where the secret starts."""
    pieces = list(_pieces(args))
    for steps, prefix, role in map(read_phrase, phrases):
        if role.endswith("input"):
            fits = role == "input" or could_be_password(fed.strip())
            if fed.strip() and fits and _reached(steps, pieces):
                yield INPUT, 0
            continue
        found = [pieces[at] for at in _reached(steps, pieces) if at < len(pieces)]
        if role == "last":
            found = [each for each in found if each is pieces[-1]]
        if steps and role != "last":
            found += _attached(steps, pieces)
        for place, offset, text in found:
            start = _after(prefix, text)
            is_option = not offset and not start and text.startswith("-")
            if start >= 0 and not is_option and _fits(role, text[start:]):
                yield place, offset + start


def _pieces(args: Sequence[str]) -> Iterator[_Piece]:
    for place, word in enumerate(args):
        name, equals, value = word.partition("=")
        if equals and name.startswith("--"):
            yield _Piece(place, 0, name)
            yield _Piece(place, len(name) + 1, value)
        else:
            yield _Piece(place, 0, word)


def _reached(steps: Sequence[str], pieces: Sequence[_Piece]) -> Sequence[int]:
    """The positions that follow a match of `steps`, which may begin anywhere."""
    reached: Sequence[int] = range(len(pieces) + 1)
    for step in steps:
        if step == _GAP:
            reached = range(reached[0], len(pieces) + 1)
        else:
            reached = [at + 1 for at in reached if at < len(pieces) and _is(step, pieces[at].text)]
        if not reached:
            break
    return reached


def _attached(steps: Sequence[str], pieces: Sequence[_Piece]) -> Iterator[_Piece]:
    """The values of `-pVALUE`, where the last step is such an option."""
    if letters := _choices(steps[-1])[2]:
        for at in _reached(steps[:-1], pieces):
            text = pieces[at].text if at < len(pieces) else ""
            if text[:1] == "-" and text[1:2] in letters and not _is(steps[-1], text):
                start = 2 + (text[2:3] == "=")
                yield _Piece(pieces[at].place, pieces[at].offset + start, text[start:])


@cache
def _choices(step: str) -> tuple[frozenset[str], list[tuple[str, str]], frozenset[str]]:
    """A step's plain words, its globs with the longest literal of each, and its option letters."""
    words = step.split("|")
    globs = [(max(w.lower().split("*"), key=len), w.lower()) for w in words if "*" in w]
    letters = (word[1] for word in words if len(word) == 2 and word[0] == "-")
    return frozenset(words), globs, frozenset(letters)


def _is(step: str, word: str) -> bool:
    plain, globs, letters = _choices(step)
    if word in plain or step == "*":
        return True
    if letters and 2 < len(word) <= 4 and word[0] == "-" and word[1:].isalpha():
        return word[-1] in letters
    lowered = word[:200].lower()
    for literal, glob in globs:
        if literal in lowered and fnmatchcase(lowered, glob):
            return " " not in word and not compiled(_NOT_SECRET_OPTION).match(lowered)
    return False


def _after(prefix: str, word: str) -> int:
    """Where the rest of `word` starts after `prefix`; negative if it does not begin so."""
    for choice in prefix.split("|"):
        if "*" not in choice:
            if word.startswith(choice):
                return len(choice)
        elif (end := word.find(choice[-1]) + 1) and _is(choice, word[:end]):
            return end
    return -1


def _fits(role: str, value: str) -> bool:
    if not 0 < len(value) <= _LONGEST_SECRET or "[REDACTED:" in value or value == "-":
        return False
    if role == "random":
        shape = r"(?=.*[a-z])(?=.*[A-Z])(?=.*\d)[\w+!@#%^&*-]{16,200}={0,2}"
        return compiled(shape).fullmatch(value[:203]) is not None and is_random(value)
    if role == "likely":
        return could_be_password(value)
    return not compiled(_NO_SECRET).match(value)


def secret_texts(phrases: Iterable[str], args: Sequence[str], fed: str) -> Iterator[str]:
    """The secrets among a command's arguments and in its input."""
    for place, start in secret_places(phrases, args, fed):
        if place != INPUT:
            yield args[place][start:]
            continue
        for line in fed[:_LONGEST_SECRET].splitlines():
            # As in `user:password` and `password=…`, whose halves may be spelt in two places.
            yield from (line.strip(), compiled("[:=]").split(line, 1)[-1].strip())

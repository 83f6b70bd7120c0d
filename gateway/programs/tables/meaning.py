"""The short phrases in which a table says what a command or an option does."""

from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from guard_gateway.datatypes.effects import FILE_KINDS, Kind, Trait
from guard_gateway.text.patterns import lazy_pattern

ROLES = (
    *("text", "name", "read", "write", "delete", "folder", "url", "host", "package", "registry"),
    *("from", "to", "mount", "goal", "variable"),
    *("command", "tool", "task", "shell", "code", "script", "sql"),
)
# These take the rest of the words, options included.
TRAILING_ROLES = ("command", "tool", "task")

_ROLES_WITH_A_WORD = ("code", "script", "sql")
_KINDS = {kind.value: kind for kind in Kind}
_TRAITS = {trait.value: trait for trait in Trait}
_TOKEN = lazy_pattern(r"<[^<>]*>(?:\.\.\.)?|,|[^\s,]+")


class Role(NamedTuple):
    """What an operand or an option's value is.

    Attributes:
        word: The language of code, or the path that stands in for a missing operand.
        optional: For an option, that its value counts only when attached.
    """

    name: str
    traits: tuple[Trait, ...] = ()
    word: str = ""
    repeated: bool = False
    optional: bool = False


class FixedEffect(NamedTuple):
    """An effect that needs no operand. Reads, writes and deletions have a fixed `path`."""

    kind: Kind
    traits: tuple[Trait, ...] = ()
    path: str = ""


class Meaning(NamedTuple):
    """A parsed phrase.

    Attributes:
        instead: For an option, what the command does in place of its own meaning.
        same_as: The command that is given the remaining words.
    """

    outcomes: tuple[FixedEffect, ...] = ()
    roles: tuple[Role, ...] = ()
    added: tuple[Trait, ...] = ()
    removed: tuple[Trait, ...] = ()
    instead: "Meaning | None" = None
    same_as: tuple[str, ...] = ()


@lru_cache(maxsize=2048)
def read_meaning(phrase: str) -> Meaning:
    """Parse a phrase. Raises ValueError, saying what is wrong and how to put it right."""
    if not phrase.replace(",", "").strip():
        raise ValueError('it is empty; write "nothing" for a command that touches nothing')
    tokens = _TOKEN.findall(phrase)
    if tokens[0] == "as" and len(tokens) > 1:
        return Meaning(same_as=tuple(phrase.split()[1:]))
    own, instead = tokens, None
    if "instead" in tokens:
        cut = tokens.index("instead")
        own, instead = tokens[:cut], read_meaning(" ".join(tokens[cut + 1 :]))
    clauses: list[list[str]] = [[]]
    for token in own:
        if token == "," or token[0] in "<+-":
            clauses.append([])
        else:
            clauses[-1].append(token)
    roles = tuple(_role(token) for token in own if token[0] == "<")
    return Meaning(
        tuple(_outcome(clause) for clause in clauses if clause),
        roles,
        tuple(_trait(token[1:]) for token in own if token[0] == "+"),
        tuple(_trait(token[1:]) for token in own if token[0] == "-"),
        instead,
    )


def not_one_of(word: str, what: str, known: Iterable[str]) -> str:
    """Say that `word` is wrong, and name the nearest right one, or else all of them."""
    import difflib

    choices = sorted(known)
    nearest = difflib.get_close_matches(word, choices, 1)
    fix = f"did you mean {nearest[0]!r}?" if nearest else f"use one of: {', '.join(choices)}"
    return f"{word!r} is not {what}; {fix}"


def _outcome(words: list[str]) -> FixedEffect:
    if words[0] not in _KINDS:
        raise ValueError(not_one_of(words[0], "an effect", _KINDS))
    kind = _KINDS[words[0]]
    path = next(filter(_is_path, words), "")
    if kind in FILE_KINDS and not path:
        raise ValueError(f"{words[0]!r} needs a path; write <{kind}> to take it from an operand")
    return FixedEffect(kind, tuple(_trait(word) for word in words[1:] if word != path), path)


def _role(token: str) -> Role:
    inside = token.removesuffix("...")
    if not inside.endswith(">"):
        raise ValueError(f"{token!r} is not closed; end the role with '>'")
    name, *words = inside[1:-1].removesuffix("?").split() or [""]
    if name not in ROLES:
        raise ValueError(not_one_of(name, "a role", ROLES))
    if name in _ROLES_WITH_A_WORD:
        word = next((each for each in words if each not in _TRAITS), "")
    else:
        word = next(filter(_is_path, words), "")
    if name == "code" and not word:
        raise ValueError("<code> needs a language; write <code python>, for example")
    traits = tuple(_trait(each) for each in words if each != word)
    repeated = token.endswith("...") or name in TRAILING_ROLES
    return Role(name, traits, word, repeated, inside.endswith("?>"))


def _trait(word: str) -> Trait:
    if word not in _TRAITS:
        raise ValueError(not_one_of(word, "a trait", _TRAITS))
    return _TRAITS[word]


def _is_path(word: str) -> bool:
    return word[0] in "./~"

"""What a condition says about the commands that depend on it."""

import operator
import posixpath
from collections.abc import Sequence
from fnmatch import fnmatchcase

from guard_gateway.shell.commands import Value
from guard_gateway.shell.expansion import Expander
from guard_gateway.shell.nesting import Nesting
from guard_gateway.shell.state import State
from guard_gateway.shell.syntax import Block, Chain, Negated, Node, Simple, Test, Text, Word

_COMPARISONS = {
    f"-{name}": getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")
}
_MAX_PATTERN = 64


def knowing(nesting: Nesting, condition: Node, state: State, *, passed: bool) -> Nesting:
    """`nesting`, for code that runs only if `condition` has passed, or only if it has failed."""
    while isinstance(condition, Block) and len(condition.statements) == 1:
        condition = condition.statements[0]
    if isinstance(condition, Negated):
        return knowing(nesting, condition.body, state, passed=not passed)
    if not isinstance(condition, Simple | Test) or len(condition.words) > 5:
        return nesting
    words = [_literal(word) for word in condition.words]
    if isinstance(condition, Simple):
        words = words[1:-1] if words[:1] == ["["] else words[1:] if words[:1] == ["test"] else []
    if words[:1] == ["!"]:
        words, passed = words[1:], not passed
    match words, list(state.folders):
        case ["-f" | "-e", str() as path], [str() as folder] if not passed:
            return nesting._replace(missing=posixpath.join(folder, path))
    return nesting


def following(nesting: Nesting, earlier: Sequence[Node]) -> Nesting:
    """`nesting`, for code that runs only if all of `earlier` have succeeded."""
    simple = (each.words[:4] for each in earlier if isinstance(each, Simple))
    return nesting._replace(
        follows=tuple(tuple(_literal(w) or "" for w in each) for each in simple)
    )


def result_of(condition: Node, expander: Expander) -> bool | None:
    """Whether a comparison of known words holds. None if it could go either way."""
    match condition:
        case Block(statements=(only,)):
            return result_of(only, expander)
        case Negated(body=body):
            result = result_of(body, expander)
            return None if result is None else not result
        case Chain(first=first, links=links) if len({link[0] for link in links}) == 1:
            # Only the first is looked at, as it may change what the others see.
            return not links[0][0] if result_of(first, expander) is (not links[0][0]) else None
        case Test(words=words):
            pass
        case Simple(words=(program, *rest)) if _literal(program) in ("[", "test"):
            words = tuple(rest[:-1] if _literal(program) == "[" else rest)
        case _:
            return None
    if len(words) not in (2, 3):
        return None
    return _agreed([_compare([expander.text(w) for w in words]) for _ in expander.passes()])


def matches(subject: Test, patterns: Test, expander: Expander) -> bool | None:
    """Whether an item of a `case` is chosen. None if it could go either way."""
    texts = [_literal(word) for word in patterns.words]
    plain = [t for t in texts if t is not None and len(t) < _MAX_PATTERN and not set(t) & set("([")]
    quoted = any(
        isinstance(part, Text) and part.quoted and set(part.text) & set("*?")
        for word in patterns.words
        for part in word
    )
    if len(plain) < len(texts) or quoted:
        return None
    values = [expander.text(subject.words[0]) for _ in expander.passes()]
    return _agreed(
        [
            any(fnmatchcase(value.text, each) for each in plain) if _is_exact(value) else None
            for value in values
        ]
    )


def _compare(values: Sequence[Value]) -> bool | None:
    if not all(map(_is_exact, values)):
        return None
    match [value.text for value in values]:
        case ["-z" | "-n" as test, text]:
            return bool(text) == (test == "-n")
        case [left, "=" | "==" | "!=" as sign, right] if not set(right) & set("*?[("):
            return (left == right) == (sign != "!=")
        case [left, sign, right] if sign in _COMPARISONS and left.isdecimal() and right.isdecimal():
            return bool(_COMPARISONS[sign](int(left), int(right)))
    return None


def _is_exact(value: Value) -> bool:
    return value.known and not value.glob and len(value.text) < 1024


def _agreed(results: Sequence[bool | None]) -> bool | None:
    return results[0] if len(set(results)) == 1 else None


def _literal(word: Word) -> str | None:
    texts = [part.text for part in word if isinstance(part, Text)]
    return "".join(texts) if len(texts) == len(word) else None

"""Whether what guard left unread at a limit could break one of the user's rules."""

from collections.abc import Sequence

from guard_gateway.datatypes.effects import Effect, Kind, Trait
from guard_gateway.text.patterns import lazy_pattern
from guard_gateway.workspace.globs import has_wildcard, name_matches, names_of

_WILDCARD = lazy_pattern(r"[*?]|\[[^\]]*\]")


def is_past_limit(effect: Effect) -> bool:
    """Whether the effect stands for what was left unread, which is then its `text`."""
    return Trait.UNREAD in effect.traits and effect.kind in (Kind.HIDDEN, Kind.UNKNOWN)


def may_run(effect: Effect, words: Sequence[str]) -> bool:
    """Whether the unread text names the program and the operands of a command rule."""
    operands = [word for word in words if not word.startswith("-")]
    return Trait.PATTERN not in effect.traits and _mentions(effect, operands)


def may_reach(effect: Effect, pattern: Sequence[str]) -> bool:
    """Whether the unread text, or the unlisted matches of a glob, may include such a path."""
    if Trait.PATTERN not in effect.traits:
        return _mentions(effect, [name for name in pattern if name.strip("*/")][-1:])
    for ours, theirs in zip(names_of(effect.target), pattern, strict=False):
        if "**" in (ours, theirs):
            break
        alike = name_matches(ours, theirs) or name_matches(theirs, ours)
        if not (alike or "(" in ours or (has_wildcard(ours) and has_wildcard(theirs))):
            return False
    return True


def _mentions(effect: Effect, globs: Sequence[str]) -> bool:
    text = (effect.text or "").lower()
    pieces = (piece for glob in globs for piece in _WILDCARD.split(glob.rpartition("/")[2]))
    return bool(text) and all(piece.lower() in text for piece in pieces)

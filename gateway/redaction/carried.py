"""Secrets that are known by their value, and so are removed wherever a call repeats them."""

import re
from collections.abc import Sequence

from guard_gateway.datatypes.effects import FILE_KINDS, Effect
from guard_gateway.redaction.secrets import MARKER

# Keeps the work linear for a call that holds thousands of secrets.
_MOST_DECLARED = 32
_KEY_LIKE = re.compile(r"(?=\D*\d)(?=[^a-z]*[a-z])[A-Za-z0-9]{16,}")
_SHORTEST = 3
# A shorter one may be a part of an ordinary word.
_SHORTEST_WITHIN_WORD = 8


def declared_secrets(effects: Sequence[Effect]) -> list[str]:
    """The words and inputs that program tables call secrets, the longest first."""
    found = {secret for effect in effects for secret in effect.secrets if len(secret) >= _SHORTEST}
    longest = sorted(found, key=lambda each: (-len(each), each))[:_MOST_DECLARED]
    return [secret for secret in longest if hides_nothing(secret, effects)]


def hides_nothing(secret: str, effects: Sequence[Effect]) -> bool:
    """False for a "password" that spells a command of the call, or a path that the call changes.

    A long run of letters and digits is a key, wherever it stands.
    """
    if _KEY_LIKE.fullmatch(secret):
        return True
    first = secret.split()[:1]
    for effect in effects:
        if list(effect.command[:1]) == first:
            return False
        is_changed = effect.kind in FILE_KINDS[1:]
        if is_changed and f"{effect.target}/".endswith(f"/{secret.strip('~./')}/"):
            return False
    return len(secret) >= _SHORTEST


def replaced(text: str, secret: str, marker: str) -> str:
    """`text` with `marker` in place of `secret`. Earlier markers stay whole."""
    if secret not in text:
        return text
    pattern = re.escape(secret)
    if len(secret) < _SHORTEST_WITHIN_WORD:
        pattern = rf"(?:(?<![^\W_])|(?<=\\n)|(?<= -\w)){pattern}(?![^\W_])"
    return re.sub(f"({MARKER.pattern})|{pattern}", lambda match: match[1] or marker, text)

"""The versions through which a session alone has taken a tracked file, by git's names for them.

The first is what the session found, and each later one is its own work on the one before. So if
git has committed one of them, and the file holds a later one, only the session's edits are unsaved.
"""

import hashlib
import os

from guard_gateway.datatypes.facts import Fact, Memory
from guard_gateway.workspace.files import MAX_TEXT

# Stands for a write whose outcome only its result will show.
_AWAITED = "?"
_MOST_KEPT = 64


def before_write(path: str, text: str | None, memory: Memory) -> Fact:
    """What to remember of a write that leaves `text`, if that is known, in the file."""
    chain, found = _chain(path, memory), _name_on_disk(path)
    if found is None:
        return Fact("versions", path)
    # A host may judge several edits before it applies the first.
    is_foreseen = found not in chain or found == chain[-1]
    kept = chain[: chain.index(found) + 1] if found in chain else [found]
    kept = [each for each in kept if each != _AWAITED]
    del kept[1:-_MOST_KEPT]
    if text is not None:
        kept.append(_name_of(text.encode(errors="replace")))
    if text is None or not is_foreseen:
        kept.append(_AWAITED)
    return Fact("versions", path, " ".join(kept))


def after_write(path: str, memory: Memory) -> list[Fact]:
    """What to remember once a write has been made."""
    chain = _chain(path, memory)
    found = _name_on_disk(path) if _AWAITED in chain else None
    return [Fact("versions", path, " ".join([*chain, found]))] if found else []


def own_history(path: str, memory: Memory) -> list[str]:
    """The versions that led to what the file holds. Empty unless the session wrote that."""
    chain = _chain(path, memory)
    found = _name_on_disk(path) if chain else None
    return chain[: chain.index(found) + 1] if found and found in chain[1:] else []


def _chain(path: str, memory: Memory) -> list[str]:
    return (memory.recall("versions", path) or "").split()


def _name_on_disk(path: str) -> str | None:
    try:
        with open(os.open(path, os.O_RDONLY | getattr(os, "O_NONBLOCK", 0)), "rb", 0) as file:
            size = os.fstat(file.fileno()).st_size
            return _name_of(file.read(size + 1) or b"") if size <= MAX_TEXT else None
    except (OSError, ValueError):
        return None


def _name_of(content: bytes) -> str:
    return hashlib.sha1(b"blob %d\0%b" % (len(content), content), usedforsecurity=False).hexdigest()

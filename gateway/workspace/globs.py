"""Path globs, matched without regular expressions, since compiling hundreds would slow a hook.

`*`, `?` and `[…]` match within a name, and `**` any number of names, so `x/**` matches `x` too.
A glob that starts with `/` or `~` is anchored; any other matches at any depth. Case is ignored and
`\\` separates names, as on the most lenient file system.
"""

from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

Names = tuple[str, ...]

_WILDCARDS = frozenset("*?[")


def folded(text: str) -> str:
    """`text` without the differences of case and of composed accents, which macOS ignores."""
    if text.isascii():
        return text.lower()
    from unicodedata import normalize

    return normalize("NFC", normalize("NFD", text).casefold())


def names_of(path: str) -> Names:
    """The names in `path`. An absolute path's first name is `/`."""
    path = folded(path).replace("\\", "/")
    names = tuple(filter(None, path.split("/")))
    if "." in names:
        names = tuple(name for name in names if name != ".")
    return ("/", *names) if path.startswith("/") else names


def has_wildcard(text: str) -> bool:
    return not _WILDCARDS.isdisjoint(text)


def name_matches(name: str, pattern: str) -> bool:
    """Whether one name or word matches `pattern`, with case respected."""
    if "?" in pattern or "[" in pattern:
        return name == pattern or fnmatchcase(name, pattern)
    if "*" not in pattern:
        return name == pattern
    first, *middle, last = pattern.split("*")
    at, end = len(first), len(name) - len(last)
    if at > end or not name.startswith(first) or not name.endswith(last):
        return False
    for piece in middle:
        at = name.find(piece, at, end)
        if at < 0:
            return False
        at += len(piece)
    return True


def names_match(names: Sequence[str], pattern: Sequence[str]) -> bool:
    """Whether `names` match the whole of `pattern`."""
    at = step = 0
    retry: tuple[int, int] | None = None
    while at < len(names):
        if step < len(pattern) and pattern[step] == "**":
            step += 1
            retry = (at, step)
        elif step < len(pattern) and name_matches(names[at], pattern[step]):
            at, step = at + 1, step + 1
        elif retry:
            at, step = retry = (retry[0] + 1, retry[1])
        else:
            return False
    return all(name == "**" for name in pattern[step:])


def pattern_of(glob: str) -> Names:
    names = names_of(glob)
    return names if names[:1] in (("/",), ("~",)) or ":" in glob[:2] else ("**", *names)


class GlobIndex:
    """Labelled globs, filed by a literal part so that a path is tried against only a few."""

    def __init__(self, labelled: Iterable[tuple[str, str]]) -> None:
        self._filed: dict[str, list[tuple[str, Names]]] = {}
        # Those with no such part, by some text that a matching path must hold.
        self._loose: dict[str, list[tuple[str, Names]]] = {}
        for label, glob in labelled:
            pattern = pattern_of(glob)
            key = _key_of(pattern)
            filed = self._filed if key else self._loose
            filed.setdefault(key or _longest_piece(pattern), []).append((label, pattern))

    def labels(self, names: Names) -> set[str]:
        """The labels of the globs that match."""
        found: set[str] = set()
        if not names:
            return found
        last, path = names[-1], "/".join(names)
        groups = [self._filed.get(key, ()) for key in {*names, f"{last[:2]}*", f"*{last[-2:]}"}]
        groups += [group for piece, group in self._loose.items() if piece in path]
        for group in groups:
            for label, pattern in group:
                # Most globs fail on their last name, which is the quickest test.
                is_likely = pattern[-1] == "**" or name_matches(last, pattern[-1])
                if is_likely and label not in found and names_match(names, pattern):
                    found.add(label)
        return found


def _key_of(pattern: Names) -> str:
    """A name that a matching path must hold, else the start or end of its last name, if any."""
    for name in reversed(pattern):
        if _WILDCARDS.isdisjoint(name) and name not in ("/", "~"):
            return name
    last = pattern[-1]
    if len(last) > 1 and not has_wildcard(last[:2]):
        return f"{last[:2]}*"
    if len(last) > 1 and "[" not in last and not has_wildcard(last[-2:]):
        return f"*{last[-2:]}"
    return ""


def _longest_piece(pattern: Names) -> str:
    plain = (name.replace("?", "*") for name in pattern if "[" not in name)
    return max((piece for name in plain for piece in name.split("*")), key=len, default="")

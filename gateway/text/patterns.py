"""Fixed patterns, each compiled when it is first needed. A hook with no server needs few."""

import re
from functools import cache
from typing import Any, cast


@cache
def compiled(pattern: str) -> re.Pattern[str]:
    """Unlike the cache in `re`, this one forgets nothing and costs less."""
    return re.compile(pattern)


class LazyPattern:
    """For a module's constant: it has the methods of the compiled pattern."""

    def __init__(self, pattern: str, flags: int = 0) -> None:
        self.pattern, self._flags = pattern, flags

    def __getattr__(self, name: str) -> Any:
        found = getattr(re.compile(self.pattern, self._flags), name)
        setattr(self, name, found)
        return found


def lazy_pattern(pattern: str, flags: int = 0) -> re.Pattern[str]:
    """Like `re.compile`, but the result cannot be passed to the functions of `re`."""
    return cast("re.Pattern[str]", LazyPattern(pattern, flags))

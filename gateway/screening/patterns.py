"""Screening's fixed patterns, each compiled when it is first needed."""

import re
from functools import cache


@cache
def compiled(pattern: str) -> re.Pattern[str]:
    """Unlike the cache in `re`, this one forgets nothing and costs less."""
    return re.compile(pattern)

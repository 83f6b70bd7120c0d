"""The shipped data and patterns of screening, each loaded when it is first needed."""

import os
import re
from functools import cache
from typing import Any

from guard_gateway import config


@cache
def load(name: str) -> dict[str, Any]:
    """The table `config/NAME.toml`. Callers do not change it."""
    import tomllib

    with open(os.path.join(os.path.dirname(config.__file__), f"{name}.toml"), "rb") as file:
        return tomllib.load(file)


@cache
def compiled(pattern: str) -> re.Pattern[str]:
    """A fixed pattern. Unlike the cache in `re`, this one forgets nothing and costs less."""
    return re.compile(pattern)

"""The shipped data that screening reads."""

import os
from functools import cache
from typing import Any

from guard_gateway import config


@cache
def load(name: str) -> dict[str, Any]:
    """The table `config/NAME.toml`. Callers do not change it."""
    import tomllib

    with open(os.path.join(os.path.dirname(config.__file__), f"{name}.toml"), "rb") as file:
        return tomllib.load(file)

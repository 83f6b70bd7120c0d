"""The tables that come with guard, each parsed when it is first needed."""

import os
from functools import cache
from typing import Any


@cache
def shipped_table(name: str) -> dict[str, Any]:
    """The content of `config/NAME.toml`. Callers share it, so they do not change it."""
    import tomllib

    with open(os.path.join(os.path.dirname(__file__), f"{name}.toml"), "rb") as file:
        return tomllib.load(file)

"""The tables that come with guard, each parsed when it is first needed.

TOML is slow to parse, so a table is also kept as JSON, with the text that it came from. That copy
lies among guard's own bytecode: whoever can change it can as well change guard's code.
"""

import json
import os
import sys
from contextlib import suppress
from functools import cache
from typing import Any


@cache
def shipped_table(name: str) -> dict[str, Any]:
    """The content of `config/NAME.toml`. Callers share it, so they do not change it."""
    return cached_table(os.path.dirname(__file__), name)


def cached_table(folder: str, name: str) -> dict[str, Any]:
    """A copy that is stale, damaged or cannot be written only costs the time to parse."""
    with open(os.path.join(folder, f"{name}.toml"), "rb") as file:
        source = file.read().decode()
    copy = os.path.join(folder, "__pycache__", f"{name}.json")
    with suppress(OSError, ValueError, TypeError), open(copy, "rb") as file:
        parsed_from, kept = json.load(file)
        if parsed_from == source:
            return dict(kept)
    import tomllib

    table = tomllib.loads(source)
    if not sys.dont_write_bytecode:
        # Racing writers write the same bytes, and a part of them is no JSON.
        with suppress(OSError), open(copy, "wb", opener=_for_owner_to_write) as file:
            file.write(json.dumps([source, table]).encode())
    return table


def _for_owner_to_write(path: str, flags: int) -> int:
    return os.open(path, flags, 0o644)

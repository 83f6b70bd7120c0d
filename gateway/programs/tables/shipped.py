"""guard's own tables, read a program at a time.

Parsing TOML is slow, so the files are only scanned for each program's header and the `also` on the
line below it. A program's part runs to the next header, and is parsed when it is first needed.
"""

import os
import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from guard_gateway import config
from guard_gateway.programs.tables.entry import LISTS, Entry

SHIPPED = Path(config.__file__).with_name("programs")

_HEADER = re.compile(r'\n\[("[^"\n]+"|[\w-]+)\][^\n]*(?:\nalso = "(?:"")?([^"]*)")?')


class Part(NamedTuple):
    """The TOML that describes a program, and the name of its file without the suffix."""

    domain: str
    text: str


@cache
def shipped_parts() -> dict[str, Part]:
    """The part for each program that guard knows."""
    parts = {}
    for path in tables_in(SHIPPED):
        text = "\n" + path.read_text(encoding="utf-8")
        domain = path.stem
        headers = list(_HEADER.finditer(text))
        ends = [header.start() for header in headers[1:]] + [len(text)]
        for header, end in zip(headers, ends, strict=False):
            names = [header[1].strip('"'), *(header[2] or "").split()]
            parts.update(dict.fromkeys(names, Part(domain, text[header.start() : end])))
    return parts


def shipped_entry(program: str) -> Entry | None:
    part = shipped_parts().get(program)
    return _entry(part.text) if part else None


def borrows_entry(program: str) -> bool:
    """Whether `program` is only in another's `also`, and is not that one with GNU's prefix."""
    part = shipped_parts().get(program)
    owner = part.text.partition("]")[0].strip('\n["') if part else program
    return program not in (owner, f"g{owner}")


def completed(table: Mapping[str, Any]) -> Mapping[str, Any]:
    """`table` with all that it takes from the program that it is `like`. Its own keys lead."""
    if "like" not in table:
        return table
    model = completed(_parsed(shipped_parts()[table["like"]].text))
    merged = {**model, **table}
    # What the table lists itself replaces what its model says of the same option.
    listed = {*table.get("flags", "").split(), *table.get("values", "").split()}
    for key in LISTS:
        taken = (name for name in model.get(key, "").split() if name not in listed)
        merged[key] = " ".join([*table.get(key, "").split(), *taken])
    for key in ("options", "commands", "verbs"):
        own = table.get(key, {})
        merged[key] = own | {
            name: each for name, each in model.get(key, {}).items() if name not in own
        }
    return merged


def tables_in(folder: Path) -> list[Path]:
    """The tables in a folder, leaving out the hidden files that editors keep beside them."""
    names = sorted(os.listdir(folder))
    return [folder / name for name in names if name.endswith(".toml") and name[0] != "."]


@cache
def _entry(text: str) -> Entry:
    return Entry(completed(_parsed(text)))


def _parsed(text: str) -> dict[str, Any]:
    import tomllib

    table: dict[str, Any] = next(iter(tomllib.loads(text).values()))
    return table

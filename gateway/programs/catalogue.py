"""Finds what is known about a program, in guard's own tables and in those added to them."""

import os
import re
from collections.abc import Iterable, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any, cast

from guard_gateway import config
from guard_gateway.effects import Kind, Trait
from guard_gateway.programs.call import Call, Handler
from guard_gateway.programs.table import describes, explain
from guard_gateway.programs.table_entry import Entry
from guard_gateway.shell.commands import Value

SHIPPED = Path(config.__file__).with_name("programs")

# Parsing TOML is slow, so a shipped file is only scanned for each program's header and the `also`
# on the line below it. A program's part runs to the next header, and is parsed when it is needed.
_HEADER = re.compile(r'\n\[("[^"\n]+"|[\w-]+)\][^\n]*(?:\nalso = "(?:"")?([^"]*)")?')
_LAUNCHER_SUFFIXES = (".exe", ".cmd", ".bat")


class Catalogue:
    """The shipped tables, and the `extra` files or folders of them from the user and plugins.

    Raises ConfigError if an extra table is wrong.
    """

    def __init__(self, extra: Sequence[Path] = ()) -> None:
        self._extra: dict[str, list[Entry]] = {}
        for path in _files(extra):
            from guard_gateway.programs.table_validation import read_table

            for name, table in read_table(path).items():
                entry = Entry(table)
                for each in (name, *table.get("also", "").split()):
                    self._extra.setdefault(each, []).append(entry)

    def handler(self, program: str) -> Handler | None:
        """What explains `program`, which may carry a version, as `pip3.12` and `gcc-14` do."""
        spellings = _spellings(program)
        parts = shipped_parts()
        shipped = next((_entry(parts[name]) for name in spellings if name in parts), None)
        extra = next((self._extra[name] for name in spellings if name in self._extra), None)
        if extra:
            return partial(_explain_with_additions, shipped, extra)
        return partial(explain, shipped) if shipped else None


@cache
def shipped_parts() -> dict[str, str]:
    """For each program that guard knows, the TOML that describes it."""
    parts = {}
    for path in _files([SHIPPED]):
        text = "\n" + path.read_text(encoding="utf-8")
        headers = list(_HEADER.finditer(text))
        ends = [header.start() for header in headers[1:]] + [len(text)]
        for header, end in zip(headers, ends, strict=False):
            names = [header[1].strip('"'), *(header[2] or "").split()]
            parts.update(dict.fromkeys(names, text[header.start() : end]))
    return parts


@cache
def _entry(part: str) -> Entry:
    import tomllib

    (table,) = tomllib.loads(part).values()
    return Entry(table)


def _files(paths: Iterable[Path]) -> Iterable[Path]:
    for path in paths:
        if path.is_dir():
            names = sorted(name for name in os.listdir(path) if not name.startswith("."))
            yield from (path / name for name in names if name.endswith(".toml"))
        elif path.suffix == ".toml" or path.exists():
            yield path


def _spellings(program: str) -> tuple[str, ...]:
    name = program[:-4].lower() if program.lower().endswith(_LAUNCHER_SUFFIXES) else program
    return (program, name, name.rstrip("0123456789.").rstrip("-"))


def _explain_with_additions(shipped: Entry | None, extra: list[Entry], call: Call) -> Value | None:
    """An added table can explain what was unknown, and add effects, but never takes one away."""
    added = [entry for entry in extra if describes(entry, call.args)]
    if not added:
        return explain(shipped or extra[0], call)
    printed = [explain(entry, call) for entry in added]
    if shipped:
        return explain(shipped, cast(Call, _Explained(call))) or printed[0]
    return printed[0]


class _Explained:
    """A call that another table has explained, so that it is no longer unknown."""

    def __init__(self, call: Call) -> None:
        self._call = call

    def __getattr__(self, name: str) -> Any:
        return getattr(self._call, name)

    def emit(self, kind: Kind, target: str = "", *traits: Trait, **more: Any) -> None:
        if kind is not Kind.UNKNOWN:
            self._call.emit(kind, target, *traits, **more)

"""Finds what is known about a program, in guard's own tables and in those added to them."""

from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, cast

from guard_gateway.datatypes.effects import Kind, Trait
from guard_gateway.programs.call import Call, Handler
from guard_gateway.programs.tables.entry import Entry, select
from guard_gateway.programs.tables.explaining import describes, explain
from guard_gateway.programs.tables.meaning import read_meaning
from guard_gateway.programs.tables.shipped import completed, shipped_entry, tables_in
from guard_gateway.redaction.command_words import shipped_phrases
from guard_gateway.shell.commands import Value

_LAUNCHER_SUFFIXES = (".exe", ".cmd", ".bat")


class Catalogue:
    """The shipped tables, and the `extra` files or folders of them from the user and plugins.

    Raises ConfigError if an extra table is wrong.
    """

    def __init__(self, extra: Sequence[Path] = ()) -> None:
        self._extra: dict[str, list[Entry]] = {}
        self._secrets: dict[str, list[str]] = {}
        self._extended: dict[str, Entry] = {}
        for path in _files(extra):
            from guard_gateway.programs.tables.validation import DESCRIBING_KEYS, read_table

            for name, table in read_table(path).items():
                entry = Entry(completed(table), is_open=not _sets_flags(table))
                for each in (name, *table.get("also", "").split()):
                    self._secrets.setdefault(each, []).extend(table.get("secrets", ()))
                    if table.keys() & DESCRIBING_KEYS:
                        self._extra.setdefault(each, []).append(entry)
                    elif shipped := self.entry(each):
                        self._extended[each] = shipped.extended(entry)

    @property
    def has_additions(self) -> bool:
        return bool(self._extra or self._extended)

    def entry(self, program: str) -> Entry | None:
        """guard's own entry, with any options and variables that added tables list for it."""
        return self._extended.get(program) or shipped_entry(program)

    def secret_phrases(self, program: str) -> list[str]:
        """The phrases that say which words and inputs of `program` are secrets."""
        names, tables = dict.fromkeys(_spellings(program)), (shipped_phrases(), self._secrets)
        return [phrase for table in tables for name in names for phrase in table.get(name, ())]

    def handler(self, program: str) -> Handler | None:
        """What explains `program`, which may carry a version, as `pip3.12` and `gcc-14` do."""
        spellings = _spellings(program)
        shipped = next(filter(None, map(self.entry, spellings)), None)
        extra = next((self._extra[name] for name in spellings if name in self._extra), None)
        if extra:
            return partial(_explain_with_additions, shipped, extra)
        return partial(explain, shipped) if shipped else None

    def leaves_open(self, program: str, args: Sequence[Value]) -> bool:
        """Whether the tables of `program` name no subcommand or meaning that fits these words."""
        spellings = _spellings(program)
        if any(describes(entry, args) for name in spellings for entry in self._extra.get(name, ())):
            return False
        shipped = next(filter(None, map(self.entry, spellings)), None)
        if shipped is None or not describes(shipped, args):
            return True
        selection = select(shipped, args)
        return not selection.path and selection.entry.meaning(bare=False) == read_meaning("unknown")


def _files(paths: Iterable[Path]) -> Iterable[Path]:
    for path in paths:
        if path.is_dir():
            yield from tables_in(path)
        elif path.suffix == ".toml" or path.exists():
            yield path


def _sets_flags(table: object) -> bool:
    if not isinstance(table, dict):
        return False
    below = (*table.get("commands", {}).values(), *table.get("verbs", {}).values())
    return "flags" in table or any(map(_sets_flags, below))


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
        count = len(call.readings)
        own = explain(shipped, cast(Call, _Explained(call)))
        # The added table says which words are explained.
        del call.readings[count:]
        return own or printed[0]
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

"""Reads a whole table file, and says exactly what is wrong with a bad one."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, get_args

from guard_gateway.config import document
from guard_gateway.config.errors import ConfigError
from guard_gateway.programs.arguments import Style
from guard_gateway.programs.tables.entry import LISTS
from guard_gateway.programs.tables.meaning import not_one_of, read_meaning
from guard_gateway.programs.tables.shipped import shipped_parts
from guard_gateway.redaction.command_words import read_phrase

_ENTRY_KEYS = (
    *("does", "bare", "style", "flags", "values", "variables"),
    *("options", "commands", "verbs", "prints"),
)
_PROGRAM_KEYS = (*_ENTRY_KEYS, "also", "like", "secrets", "examples")
_PRINTS = ("nothing", "summary", "lines", "input")
DESCRIBING_KEYS = frozenset({"does", "bare", "commands", "verbs", "like", "code"})
_VERDICTS = ("allow", "defer", "ask", "deny")


def read_table(path: Path, *, shipped: bool = False) -> dict[str, dict[str, Any]]:
    """The valid entries of a file, by program. Raises ConfigError."""
    if (content := document.read_bytes(path, any_size=True)) is None:
        raise ConfigError(f"{path}: cannot be read (no such file); fix or remove it")
    programs = document.parse(path, document.decode(path, content))
    checker = _Checker(path, shipped)
    for name, table in programs.items():
        checker.expect(table, dict, (name,), f"a table; start it with [{name}]")
        if len(name.split()) != 1 or "/" in name:
            checker.fail((name,), "name one program, without its folder; list others in `also`")
        checker.entry(table, (name,), _PROGRAM_KEYS)
    return programs


class _Checker:
    def __init__(self, path: Path, shipped: bool) -> None:
        self._path = path
        self._shipped = shipped

    def fail(self, key: tuple[str, ...], problem: str) -> None:
        dotted = ".".join(part if part.replace("-", "").isalnum() else f'"{part}"' for part in key)
        raise ConfigError(f"{self._path}: {dotted}: {problem}")

    def expect(self, value: object, kind: type, key: tuple[str, ...], wanted: str) -> None:
        if not isinstance(value, kind):
            self.fail(key, f"must be {wanted}")

    def entry(self, table: dict[str, Any], key: tuple[str, ...], allowed: tuple[str, ...]) -> None:
        checks: dict[str, Callable[[Any, tuple[str, ...]], None]] = {
            "does": self._command_phrase,
            "bare": self._command_phrase,
            "style": self._style,
            "prints": self._prints,
            "flags": self._flags,
            "values": self._values,
            "variables": self._variables,
            "options": self._options,
            "commands": self._commands,
            "verbs": self._commands,
            "also": self._text,
            "like": self._like,
            "code": self._text,
            "secrets": self._secrets,
            "examples": self._examples,
        }
        for name, value in table.items():
            if name == "code" and not self._shipped:
                self.fail((*key, name), "only guard's own tables may name code; use `does`")
            if name not in allowed and name != "code":
                self.fail((*key, name), not_one_of(name, "a key here", allowed))
            checks[name](value, (*key, name))
        adds_lists = len(key) == 1 and key[0] in shipped_parts() and table.keys() & LISTS
        if not adds_lists and not table.keys() & {*DESCRIBING_KEYS, "secrets"}:
            self.fail(key, "says nothing about the command; add `does` or `commands`")

    def _text(self, value: object, key: tuple[str, ...]) -> None:
        self.expect(value, str, key, "a string of words with spaces between them")

    def _secrets(self, phrases: Any, key: tuple[str, ...]) -> None:
        if not isinstance(phrases, list) or not all(isinstance(each, str) for each in phrases):
            self.fail(key, 'must be a list of phrases, as in ["-p <secret>"]')
        try:
            list(map(read_phrase, phrases))
        except ValueError as error:
            self.fail(key, str(error))

    def _like(self, value: Any, key: tuple[str, ...]) -> None:
        self.expect(value, str, key, 'the name of a program, such as "cloud-cli"')
        if value not in shipped_parts():
            self.fail(
                key, f'guard has no table for {value!r}; name one it has, such as "cloud-cli"'
            )

    def _phrase(self, value: Any, key: tuple[str, ...]) -> None:
        self.expect(value, str, key, 'a string, such as "run-project" or "<read>"')
        try:
            read_meaning(value)
        except ValueError as error:
            self.fail(key, str(error))

    def _command_phrase(self, value: Any, key: tuple[str, ...]) -> None:
        self._phrase(value, key)
        if read_meaning(value).instead:
            self.fail(key, "`instead` belongs to an option; move it under `options`")

    def _style(self, value: object, key: tuple[str, ...]) -> None:
        if value not in get_args(Style):
            self.fail(key, not_one_of(str(value), "a style", get_args(Style)))

    def _prints(self, value: object, key: tuple[str, ...]) -> None:
        if value not in _PRINTS:
            self.fail(key, not_one_of(str(value), "a kind of output", _PRINTS))

    def _values(self, value: Any, key: tuple[str, ...]) -> None:
        self._text(value, key)
        self._option_names(value.split(), key)

    def _flags(self, value: Any, key: tuple[str, ...]) -> None:
        self._text(value, key)
        self._option_names([name for name in value.split() if name not in ("*", "$")], key)

    def _variables(self, value: Any, key: tuple[str, ...]) -> None:
        self._text(value, key)
        for name in value.split():
            if not name.replace("*", "_").isidentifier():
                self.fail(key, f"{name!r} is not a variable; write its name, as in TOOL_COLOR")

    def _option_names(self, names: list[str], key: tuple[str, ...]) -> None:
        for name in names:
            if not name.startswith("-") or len(name.split()) != 1:
                self.fail(key, f"{name!r} is not an option; write it with its dashes, as in -o")

    def _options(self, options: Any, key: tuple[str, ...]) -> None:
        self.expect(options, dict, key, 'a table, as in options."-o|--output" = "<write>"')
        for names, phrase in options.items():
            self._option_names(names.partition("=")[0].split("|"), (*key, names))
            self._phrase(phrase, (*key, names))
            if len(read_meaning(phrase).roles) > 2 or read_meaning(phrase).same_as:
                self.fail((*key, names), "an option has at most two roles, and no `as`")

    def _commands(self, commands: Any, key: tuple[str, ...]) -> None:
        self.expect(commands, dict, key, f'a table, as in {key[-1]}."list|show" = "query"')
        for words, table in commands.items():
            if not words.split() or (key[-1] == "verbs" and len(words.split()) > 1):
                self.fail((*key, words), "must be words, with | between alternatives")
            if isinstance(table, dict):
                self.entry(table, (*key, words), _ENTRY_KEYS)
            else:
                self._command_phrase(table, (*key, words))

    def _examples(self, examples: Any, key: tuple[str, ...]) -> None:
        self.expect(examples, dict, key, 'a table, as in examples.allow = ["tool list"]')
        for verdict, commands in examples.items():
            if verdict not in _VERDICTS:
                self.fail((*key, verdict), not_one_of(verdict, "a verdict", _VERDICTS))
            if not isinstance(commands, list) or not all(isinstance(c, str) for c in commands):
                self.fail((*key, verdict), "must be a list of commands, each in quotes")

"""Recognises guard's own command line, however it is started, and what each use of it means."""

import os
import re
from collections.abc import Sequence
from typing import Literal

from guard_gateway.hosts.launcher import MARKER
from guard_gateway.text.windows_paths import loose_name

Words = Sequence[str]
Meaning = Literal["reads", "tampers", "sets-up", "undoes", "other"]

_PROGRAMS = ("guard", "guard.exe", "guard-gateway")
_RUNNERS = frozenset({"uv", "uvx", "pipx", "poetry", "pdm", "hatch", "pipenv", "conda"})
_RUNNER_VERBS = frozenset({"run", "x"})
_INSTALLERS = _RUNNERS | {"pip", "pip3", "brew", "mamba", "micromamba"}
_REMOVALS = frozenset({"uninstall", "remove", "rm"})
_READING = frozenset(
    {"check", "status", "log", "rules", "doctor", "screen", "eval", "replay", "changes"}
    | {"sessions", "completion", "policy"}
)
_ALWAYS_TAMPERING = frozenset({"trust", "hook", "stop", "serve"})
# These only list or show when they stand alone. Ruby's guard has a bare `show` too.
_TAMPERING_WITH_ARGUMENTS = frozenset({"approve", "show", "task"})
_LOOSENING = ("--remove", "--shadow", "--unattended", "--lift-defer", "--managed")
_CHANGING_VERBS = frozenset({"set", "unset", "remove"})


def is_python(program: str) -> bool:
    return bool(re.fullmatch(r"(?:python|pypy|py)[\d.w]*(?:\.exe)?", program))


def guard_arguments(command: Words) -> Words | None:
    """The words after `guard`, or None if `command` is something else. The client is `hook`."""
    program = loose_name(command[0]) if command else ""
    if program in _PROGRAMS:
        return command[1:]
    if program == MARKER:
        return ("hook",)
    if is_python(program):
        return _after_python(command[1:])
    if program == "uvx" or (program in _RUNNERS and not _RUNNER_VERBS.isdisjoint(command[1:3])):
        for at, word in enumerate(command[1:], 1):
            is_value = command[at - 1] in ("--from", "--spec", "--with", "--package", "-n", "-p")
            if word.partition("@")[0] in _PROGRAMS and not is_value:
                return command[at + 1 :]
            if not (is_value or word.startswith("-") or word in ("tool", *_RUNNER_VERBS)):
                return guard_arguments(command[at:]) if is_python(word) else None
    return None


def _after_python(words: Words) -> Words | None:
    for at, word in enumerate(words):
        module = re.fullmatch(r"(?:-[A-Za-z]*?m)?(guard_gateway(?:\.[\w.]+)?)", word)
        if module:
            return words[at + 1 :] if ".server" not in module[1] else ("hook",)
        if not word.startswith("-") and (not at or words[at - 1] not in ("-X", "-W")):
            return guard_arguments(words[at:]) if not is_python(word) else None
    return None


def meaning_of(arguments: Words) -> Meaning:
    """What `guard ARGUMENTS…` would do to guard."""
    at = 0
    while (
        at < len(arguments) and arguments[at][:2] == "--" and "--folders".startswith(arguments[at])
    ):
        at += 1 if arguments[at] == "--" else 3
    at += "--built-in" in arguments[at : at + 1]
    if not (arguments := arguments[at:]):
        return "other"
    verb, rest = arguments[0], arguments[1:]
    if verb == "undo":
        return _meaning_of_undo(rest)
    if verb in _READING or {"-h", "--help", "--version"} & set(arguments[:2]):
        return "reads"
    if verb in _TAMPERING_WITH_ARGUMENTS:
        return "tampers" if set(rest) - {"--json"} else "reads"
    if verb == "allow":
        return "tampers" if set(rest) - {"--list", "--json", "-h", "--help"} else "reads"
    if verb == "notify":
        return "other" if set(rest) <= {"--test"} else "tampers"
    if verb in ("config", "auth"):
        return "reads" if _CHANGING_VERBS.isdisjoint(rest) else "tampers"
    if verb == "setup":
        return _meaning_of_setup(rest)
    if verb == "wrap":
        return "tampers" if any(_abbreviates(word, "--unwrap") for word in rest) else "other"
    return "tampers" if verb in _ALWAYS_TAMPERING else "other"


def _meaning_of_setup(words: Words) -> Meaning:
    if "--dry-run" in words:
        return "reads"
    loosens = any(_abbreviates(word, option) for word in words for option in _LOOSENING)
    return "tampers" if loosens else "sets-up"


def _meaning_of_undo(words: Words) -> Meaning:
    options = words[: words.index("--")] if "--" in words else words
    if any(_abbreviates(word, "--forget") for word in options):
        return "tampers"
    return "undoes" if {"--list", "--dry-run", "-h", "--help"}.isdisjoint(options) else "reads"


def _abbreviates(word: str, option: str) -> bool:
    return len(word) > 2 and option.startswith(word)


def uninstalls_guard(command: Words, prefix: str) -> bool:
    """Whether `command` removes guard, which is installed in the environment `prefix`."""
    program = loose_name(command[0]) if command else ""
    if program not in _INSTALLERS and not program.startswith("pip") and not is_python(program):
        return False
    if program == "pipx" and "uninstall-all" in command:
        return "pipx" in prefix
    if _REMOVALS.isdisjoint(command):
        return False
    if "tool" in command and "--all" in command:
        return os.path.join("uv", "tools") in prefix
    return any(re.match(r"(?i)guard[-_.]gateway(?![\w-])", word) for word in command)

"""git's own options and aliases, and the way to each subcommand."""

import re
import shlex
from collections.abc import Callable, Mapping, Sequence
from functools import cache

from guard_gateway.datatypes.effects import Kind
from guard_gateway.programs.arguments import Arguments
from guard_gateway.programs.call import Call
from guard_gateway.programs.git import configuration, discarding, local, reading, refs, remotes
from guard_gateway.programs.git.checkout import Checkout
from guard_gateway.shell.commands import UNKNOWN, Value
from guard_gateway.shell.values import with_text
from guard_gateway.workspace.git.config import normal_key

Subcommand = Callable[[Checkout, str, Arguments], Value | None]

# Their first operand may be followed by a command.
_RUN_COMMANDS = ("bisect", "submodule")
_MAX_ALIASES = 16


def explain(call: Call) -> Value | None:
    """The handler for `git`, and for `git-SUBCOMMAND` run by that name."""
    words: Sequence[Value] = call.args
    if call.program.startswith("git-"):
        words = (Value(call.program.removeprefix("git-")), *words)
    env = call.command.env
    given = _weigh_settings(call, _settings_in(env))
    git_dir, work_tree = env.get("GIT_DIR"), env.get("GIT_WORK_TREE")
    for _ in range(_MAX_ALIASES):
        options = call.parse(words, stop_at=0, like="git")
        for folder in options.values("-C"):
            call = call.within(folder) if folder.text or not folder.known else call
        given |= _weigh_settings(call, _settings_of(options, env))
        git_dir = options.value("--git-dir") or git_dir
        work_tree = options.value("--work-tree") or work_tree
        if options.value("--exec-path"):
            call.emit(Kind.UNKNOWN, "--exec-path", detail="changes which programs git runs")
        if not options.operands or options.has("--version", "--help", "-h"):
            return None
        name, *rest = options.operands
        checkout = Checkout(call, given, git_dir, work_tree)
        if name.known and (subcommand := _subcommands().get(name.text)):
            if [word.text for word in rest] in (["--help"], ["-h"]):
                return None
            stop_at = 0 if name.text in _RUN_COMMANDS else None
            args = call.parse(rest, stop_at=stop_at, like=f"git-{name.text}")
            return subcommand(checkout, name.text, args)
        alias = checkout.settings.get(f"alias.{name.text.lower()}") if name.known else None
        if alias is None:
            return _unknown(call, name, rest)
        if alias.startswith("!"):
            call.emit(Kind.UNKNOWN, f"git {name.text}", detail="an alias that runs a shell")
            in_root = call.within(Value(checkout.root) if checkout.root else UNKNOWN)
            return in_root.run_code(Value(f'{alias[1:]} "$@"' if rest else alias[1:]), "bash", rest)
        words = (*_split(alias), *rest)
    call.emit(Kind.HIDDEN, "git", detail="its aliases lead to one another")
    return None


def _unknown(call: Call, name: Value, rest: Sequence[Value]) -> Value | None:
    forceful = any(word.text in ("--hard", "--force", "-f", "-D", "-fd") for word in rest)
    if name.text == "for-each-repo":
        inner = call.parse(rest, stop_at=0, like="git-for-each-repo").operands
        call.within(UNKNOWN).run([Value("git"), *inner])
    elif (not name.known and forceful) or any(word.text == "--hard" for word in rest):
        call.emit(Kind.HIDDEN, f"git {name.text}", detail="the subcommand is computed")
    elif (
        name.known and re.fullmatch(r"\w[\w-]*", name.text) and not call.program.startswith("git-")
    ):
        # git runs the program of that name, which a table may know.
        call.emit(Kind.UNKNOWN, f"git {name.text}")
        return call.run([Value(f"git-{name.text}"), *rest])
    call.emit(Kind.UNKNOWN, f"git {name.text}")
    return None


@cache
def _subcommands() -> dict[str, Subcommand]:
    return {
        name: subcommand
        for module in (reading, local, discarding, refs, remotes, configuration)
        for names, subcommand in module.SUBCOMMANDS.items()
        for name in names.split()
    }


def _split(text: str) -> list[Value]:
    try:
        return [Value(word) for word in shlex.split(text)]
    except ValueError:
        return [Value(text, known=False)]


def _settings_in(env: Mapping[str, Value]) -> list[tuple[str, Value]]:
    found = [
        (key.text, env.get(name.replace("_KEY_", "_VALUE_"), UNKNOWN))
        for name, key in env.items()
        if name.startswith("GIT_CONFIG_KEY_")
    ]
    if packed := env.get("GIT_CONFIG_PARAMETERS"):
        found += map(_setting, _split(packed.text))
    return found


def _settings_of(options: Arguments, env: Mapping[str, Value]) -> list[tuple[str, Value]]:
    by_variable = map(_setting, options.values("--config-env"))
    return [
        *map(_setting, options.values("-c")),
        *((key, env.get(name.text, UNKNOWN)) for key, name in by_variable),
    ]


def _setting(word: Value) -> tuple[str, Value]:
    key, equals, value = word.text.partition("=")
    return key, with_text(word, value if equals else "true")


def _weigh_settings(call: Call, settings: Sequence[tuple[str, Value]]) -> dict[str, str]:
    for key, value in settings:
        configuration.weigh_for_one_command(call, normal_key(key), value)
    return {normal_key(key): value.text for key, value in settings}

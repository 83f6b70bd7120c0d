"""The `guard` command. It imports only the module of the subcommand that runs."""

import os
import sys
from collections.abc import Mapping, Sequence
from importlib import import_module

from guard_gateway.config.errors import UsageError
from guard_gateway.plugins.discovery import installed_plugins, is_own

TYPE_CHECKING = False
if TYPE_CHECKING:
    from argparse import ArgumentParser, Namespace

    from guard_gateway.plugins.command import Command

ABOUT = "Judges what AI coding agents are about to do, and what they are about to read."

_BY_JOB = {
    "Get protected": {
        "setup": "install guard in your hosts, or remove it",
        "status": "show what is protected",
        "doctor": "find what is wrong, with a fix for each",
        "sandbox": "run a command with `access` enforced by the system",
    },
    "See what happened": {
        "sessions": "list agent sessions, or say what happened in one",
        "log": "list recent decisions",
        "show": "explain one decision in full",
        "changes": "show what each call added, changed and deleted",
        "report": "sum up the record",
    },
    "Let a call through, or take one back": {
        "approve": "list held calls, or let one through",
        "allow": "allow a recorded call from now on, or list and revoke what is allowed",
        "undo": "reverse what a call or a session did to files and git",
    },
    "Try a call or a policy": {
        "check": "judge a command without running it",
        "screen": "screen text as if a tool had returned it",
        "rules": "list the rules",
        "replay": "decide past calls again under another policy",
        "eval": "score guard on labelled cases",
        "policy": "check a team's managed policy against its examples",
    },
    "Configure": {
        "config": "show the settings and their sources, or get or set one",
        "trust": "accept a project's .guard.toml, or a server's changed tools",
        "task": "state the goal of the work in this project",
        "auth": "keep a model provider's key in the keyring",
        "notify": "show or test how you are told of a held call",
        "completion": "print a shell's completion script",
    },
    "For hosts and scripts": {
        "hook": "answer a host's hook payload",
        "export": "send the waiting record to your OpenTelemetry collector",
        "stop": "end the resident server",
    },
}
BUILT_IN = {name: summary for job in _BY_JOB.values() for name, summary in job.items()}

# A plugin may be older than these, so its command keeps the name.
_GIVE_WAY = ("undo", "changes", "allow", "sessions", "notify", "export", "policy", "completion")

# The others need what a sandbox hides, so its supervisor runs them, if they only read.
_RUN_IN_A_SANDBOX = ("hook", "sandbox", "completion")


def main(argv: Sequence[str] | None = None) -> int:
    """Exit codes: 0 for success, 1 for a stop or a failure, 2 for a wrong call."""
    try:
        code = _dispatch(list(sys.argv[1:] if argv is None else argv))
        sys.stdout.flush()
        return code
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except Exception as error:
        from guard_gateway.config.folders import current_folder
        from guard_gateway.datatypes.failure import describe
        from guard_gateway.text.terminal import visible

        message = describe(error)
        if isinstance(error, OSError) and error.filename:
            message = f"{error.filename}: {error.strerror}."
        elif isinstance(error, FileNotFoundError) and not os.path.isdir(current_folder()):
            message = f"The current folder, {current_folder()}, is gone. Change to another."
        print(f"guard: {visible(message)}", file=sys.stderr)
        return 2 if isinstance(error, UsageError) else 1


def find_command(name: str) -> "Command":
    """A built-in command, or a plugin's. Raises UsageError."""
    from guard_gateway.plugins.command import Command

    if name in BUILT_IN:
        module = import_module(f"guard_gateway.cli.{name}")
        return Command(name, BUILT_IN[name], module.configure, module.run)
    from guard_gateway.plugins.registry import Registry

    registry = Registry.load()
    if name in registry.commands:
        return registry.commands[name]
    import difflib

    nearest = difflib.get_close_matches(name, [*BUILT_IN, *registry.commands], n=1, cutoff=0.4)
    hint = f"Did you mean `guard {nearest[0]}`?" if nearest else "See `guard --help`."
    raise UsageError(" ".join((f"there is no command `{name}`. {hint}", *registry.problems)))


def _from_a_plugin(name: str) -> "Command | None":
    """The outside plugin's command to which guard's own of that name gives way."""
    if name not in _GIVE_WAY or all(is_own(reference) for _, reference in installed_plugins()):
        return None
    from guard_gateway.plugins.registry import Registry

    return Registry.load().commands.get(name)


def parser_for(command: "Command") -> "ArgumentParser":
    from argparse import ArgumentParser

    description = f"{command.summary[:1].upper()}{command.summary[1:].rstrip('.')}."
    parser = ArgumentParser(f"guard {command.name}", description=description, allow_abbrev=False)
    command.configure(parser)
    return parser


def arguments_of(command: "Command", words: Sequence[str]) -> "Namespace":
    parser = parser_for(command)
    args, left = parser.parse_known_args(words)
    # In older Pythons an option between two optional operands leaves the second over. Their mixed
    # reading may take what follows `--` for an option, and refuses some parsers.
    if left and "--" not in words:
        try:
            return parser.parse_intermixed_args(words)
        except TypeError:
            pass
    return parser.parse_args(words) if left else args


def usage(plugin_commands: Mapping[str, str]) -> str:
    added = {n: s for n, s in plugin_commands.items() if n not in BUILT_IN}
    for name in sorted(plugin_commands.keys() & _GIVE_WAY):
        added[name] = f"{plugin_commands[name]} (guard's own is `guard --built-in {name}`)"
    lines = "\n\n".join(
        "\n".join((f"{job}:", *(f"  {name:10} {summary}" for name, summary in commands.items())))
        for job, commands in (_BY_JOB | {"From adapters and plugins": added}).items()
        if commands
    )
    return (
        f"usage: guard COMMAND ...\n\n{ABOUT}\n\n{lines}\n\n"
        "`guard COMMAND --help` gives a command's options; `guard --version` the version."
    )


def _plugin_commands() -> Mapping[str, str]:
    references = [reference for _, reference in installed_plugins()]
    if all(map(is_own, references)):
        # Loading them would double the time, so guard's own list their commands in their packages.
        packages = (import_module(each.rpartition(".")[0]) for each in references)
        return {n: s for each in packages for n, s in getattr(each, "COMMANDS", {}).items()}
    from guard_gateway.plugins.registry import Registry

    return {name: each.summary for name, each in Registry.load().commands.items()}


def _dispatch(words: list[str]) -> int:
    # Installed hooks and wrapped servers pin guard's folders this way.
    pinned = words[1:3] if words[:1] == ["--folders"] else []
    words = words[3:] if pinned else words
    wants_own = words[:1] == ["--built-in"]
    words = words[wants_own:]
    if not words or words[0] in ("-h", "--help", "help"):
        print(usage(_plugin_commands()))
        return 0 if words else 2
    if words[0] in ("-V", "--version"):
        from guard_gateway.cli.version import version_line

        print(version_line())
        return 0
    from pathlib import Path

    from guard_gateway.config.folders import Folders

    # A host's `/guard undo` comes with pinned folders, and means guard's own.
    plugged = None if pinned or wants_own else _from_a_plugin(words[0])
    command = plugged or find_command(words[0])
    args = arguments_of(command, words[1:])
    args.folders = Folders(*map(Path, pinned)) if pinned else Folders.locate()
    needs_folders = not plugged and command.name in BUILT_IN.keys() - _RUN_IN_A_SANDBOX
    if needs_folders and args.folders.are_hidden:
        from guard_gateway.sandbox.desk import run_outside

        return run_outside(args.folders, words)
    for stream in (sys.stdout, sys.stderr):
        if reconfigure := getattr(stream, "reconfigure", None):
            reconfigure(errors="backslashreplace")
    return command.run(args)

"""The `guard` command. It imports only the module of the subcommand that runs."""

import os
import sys
from collections.abc import Mapping, Sequence
from importlib import import_module

from guard_gateway import __version__
from guard_gateway.config.errors import GuardError, UsageError
from guard_gateway.entry_points import installed_plugins, is_own

TYPE_CHECKING = False
if TYPE_CHECKING:
    from argparse import ArgumentParser

    from guard_gateway.cli.command import Command

ABOUT = "Judges what AI coding agents are about to do, and what they are about to read."

BUILT_IN = {
    "setup": "install guard in your hosts, or remove it",
    "status": "show what is protected",
    "doctor": "find what is wrong, with a fix for each",
    "check": "judge a command without running it",
    "screen": "screen text as if a tool had returned it",
    "approve": "list held calls, or let one through",
    "log": "list recent decisions",
    "show": "explain one decision in full",
    "report": "sum up the record",
    "replay": "decide past calls again under another policy",
    "eval": "score guard on labelled cases",
    "config": "show the settings and their sources, or set one",
    "rules": "list the rules",
    "trust": "accept a project's .guard.toml, or a server's changed tools",
    "auth": "keep a model provider's key in the keyring",
    "task": "state the goal of the work in this project",
    "sandbox": "run a command with `access` enforced by the system",
    "hook": "answer a host's hook payload",
    "stop": "end the resident server",
}


# Loading plugins would double the time of `guard --help`, so the commands that guard's own
# adapters register are listed here too.
OF_OWN_ADAPTERS = {
    "mcp": "run an MCP server behind guard",
    "wrap": "put the MCP servers of a config file behind guard",
}

_NEED_THE_SERVER = ("status", "doctor", "stop")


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
        from guard_gateway.failure import describe
        from guard_gateway.terminal import visible

        message = describe(error)
        if isinstance(error, OSError) and error.filename:
            message = f"{error.filename}: {error.strerror}."
        print(f"guard: {visible(message)}", file=sys.stderr)
        return 2 if isinstance(error, UsageError) else 1


def find_command(name: str) -> "Command":
    """A built-in command, or a plugin's. Raises UsageError."""
    from guard_gateway.cli.command import Command

    if name in BUILT_IN:
        module = import_module(f"guard_gateway.cli.{name}")
        return Command(name, BUILT_IN[name], module.configure, module.run)
    from guard_gateway.registry import Registry

    registry = Registry.load()
    if name in registry.commands:
        return registry.commands[name]
    import difflib

    nearest = difflib.get_close_matches(name, [*BUILT_IN, *registry.commands], n=1, cutoff=0.4)
    hint = f"Did you mean `guard {nearest[0]}`?" if nearest else "See `guard --help`."
    raise UsageError(" ".join((f"there is no command `{name}`. {hint}", *registry.problems)))


def parser_for(command: "Command") -> "ArgumentParser":
    from argparse import ArgumentParser

    description = f"{command.summary[:1].upper()}{command.summary[1:].rstrip('.')}."
    parser = ArgumentParser(f"guard {command.name}", description=description, allow_abbrev=False)
    command.configure(parser)
    return parser


def usage(plugin_commands: Mapping[str, str]) -> str:
    commands = BUILT_IN | {n: s for n, s in plugin_commands.items() if n not in BUILT_IN}
    lines = "\n".join(f"  {name:8} {summary}" for name, summary in commands.items())
    return (
        f"usage: guard COMMAND ...\n\n{ABOUT}\n\ncommands:\n{lines}\n\n"
        "`guard COMMAND --help` gives a command's options; `guard --version` the version."
    )


def _plugin_commands() -> Mapping[str, str]:
    if all(is_own(reference) for _, reference in installed_plugins()):
        return OF_OWN_ADAPTERS
    from guard_gateway.registry import Registry

    return {name: each.summary for name, each in Registry.load().commands.items()}


def _dispatch(words: list[str]) -> int:
    # Installed hooks and wrapped servers pin guard's folders this way.
    pinned = words[1:3] if words[:1] == ["--folders"] else []
    words = words[3:] if pinned else words
    if not words or words[0] in ("-h", "--help", "help"):
        print(usage(_plugin_commands()))
        return 0 if words else 2
    if words[0] in ("-V", "--version"):
        print(f"guard {__version__}")
        return 0
    from pathlib import Path

    from guard_gateway.config.folders import Folders

    command = find_command(words[0])
    args = parser_for(command).parse_args(words[1:])
    args.folders = Folders(*map(Path, pinned)) if pinned else Folders.locate()
    if command.name in _NEED_THE_SERVER and args.folders.are_hidden:
        raise GuardError(
            "guard's server, config and record are out of reach inside `guard sandbox`. "
            f"Run `guard {command.name}` outside it."
        )
    for stream in (sys.stdout, sys.stderr):
        if reconfigure := getattr(stream, "reconfigure", None):
            reconfigure(errors="backslashreplace")
    return command.run(args)

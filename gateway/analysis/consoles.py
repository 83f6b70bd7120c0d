"""Programs that take typed commands, in a host that does not show guard what is typed."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from guard_gateway.datatypes.effects import Effect, Kind, Trait

# Shells, interpreters and database clients say so themselves. These are the other consoles.
_CONSOLE = re.compile(
    r"(?:i?pdb|asyncio|gdb|lldb|ghci|iex|erl|jshell|pry|sftp|ftp|telnet|nix-shell|n?vim?|ex"
    r"|emacs|screen|tmux(?: new\S*| a\S*)?|(?:docker|podman) attach .*"
    r"|\S+ (?:shell|dbshell|console|repl|tinker))"
)
# With one of these, such a program does one thing and ends.
_RUNS_ALONE = frozenset(
    {"-c", "--command", "--run", "-e", "--execute", "-batch", "--batch", "-b", "-d", "-dm", "-dmS"}
    | {"-ls", "-X", "-es", "--headless", "--help", "--version"}
)
_CONTAINERS = ("docker run ", "podman run ")


def with_typing_hidden(effects: Iterable[Effect]) -> Iterator[Effect]:
    """`effects`, and a hidden one for each command that would wait for further commands."""
    seen = set()
    for effect in effects:
        yield effect
        waits = Trait.INTERACTIVE in effect.traits or _is_console(effect)
        if waits and effect.command not in seen:
            seen.add(effect.command)
            how = "this host does not show guard what is typed into it"
            yield replace(effect, kind=Kind.HIDDEN, traits=frozenset(), detail=how)


def _is_console(effect: Effect) -> bool:
    words = effect.command
    if effect.kind is not Kind.UNKNOWN or not words:
        return False
    if effect.target.startswith(_CONTAINERS):  # With no command, most images start a shell.
        is_open = not {"-it", "-ti", "-i", "--interactive"}.isdisjoint(words)
        return is_open and effect.target.endswith(f" {words[-1]}")
    return bool(_CONSOLE.fullmatch(effect.target)) and _RUNS_ALONE.isdisjoint(words)

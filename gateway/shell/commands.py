"""What the shell reader hands over: simple commands, expanded as far as the text allows."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, Protocol

from guard_gateway.datatypes.effects import Source


@dataclass(frozen=True, slots=True)
class Value:
    """A word, a variable's content, or what a command prints.

    Attributes:
        text: Unquoted and expanded. Parts that are not known stand as they were written.
        known: Whether `text` is the whole real value.
        glob: Whether it holds unquoted wildcards. The reader never looks at the disk.
        sources: Where its content came from.
    """

    text: str
    known: bool = True
    glob: bool = False
    sources: frozenset[Source] = frozenset()


UNKNOWN = Value("", known=False)


@dataclass(frozen=True, slots=True)
class Redirect:
    """A file opened for a command. Copies of descriptors (`2>&1`) are already applied."""

    mode: Literal["read", "write", "append"]
    path: Value
    descriptors: frozenset[int]


@dataclass(frozen=True, slots=True)
class SimpleCommand:
    """One simple command.

    Attributes:
        words: Empty for a bare redirect.
        cwd: None once a `cd` has gone somewhere unknown.
        env: Variables set in front of the command, or exported earlier in the text.
        stdin: A pipe's, heredoc's or here-string's content.
        redirects: Its own, and those of the groups and loops around it.
        captured: Its output goes to a pipe or substitution, not to the agent.
        pipes: What each `<(…)` among the words holds, by the path that stands for it.
        missing: The command runs only if this file does not exist.
        follows: It runs only if these commands have succeeded. Each is its first literal words.
    """

    words: tuple[Value, ...]
    cwd: str | None
    env: Mapping[str, Value] = field(default_factory=dict)
    stdin: Value | None = None
    redirects: tuple[Redirect, ...] = ()
    captured: bool = False
    pipes: Mapping[str, Value] = field(default_factory=dict)
    missing: str = ""
    follows: tuple[tuple[str, ...], ...] = ()


class Listener(Protocol):
    """Receives everything that a script could run, in order.

    A command whose folder or words depend on a branch comes once for each possibility. So
    does one that zsh reads otherwise than bash, unless the script is known to be for another shell.
    """

    def command(self, command: SimpleCommand) -> Value:
        """Note a command, and return what it would print."""

    def unreadable(self, text: str, why: str, *, past_limit: bool = False) -> None:
        """Note text that could not be read with certainty, or that is left unread at a limit."""

    def exists(self, path: str) -> bool:
        """Whether anything is at an absolute path."""

    def fork_bomb(self, name: str) -> None:
        """Note a function that starts copies of itself without end."""

"""What code that explains a program is given, and may say."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Protocol

from guard_gateway.datatypes.effects import Effect, Kind, Trait
from guard_gateway.datatypes.facts import Fact, Memory
from guard_gateway.programs.arguments import Arguments
from guard_gateway.programs.tables.reading import Reading
from guard_gateway.shell.commands import SimpleCommand, Value
from guard_gateway.workspace.folders import Scene


class Call(Protocol):
    """One command being explained. A handler that reports no effect says that it has none."""

    @property
    def command(self) -> SimpleCommand: ...

    @property
    def program(self) -> str:
        """The program's name, without its folder."""

    @property
    def args(self) -> Sequence[Value]:
        """The words after the program."""

    @property
    def stdin(self) -> Value | None:
        """Its input, from a pipe, heredoc or file."""

    @property
    def scene(self) -> Scene: ...

    @property
    def memory(self) -> Memory:
        """The session's memory, with what this call has noted so far."""

    @property
    def variable_names(self) -> Sequence[str]:
        """The names of the variables in the host's environment."""

    @property
    def notes(self) -> dict[str, str]:
        """For what one command of a call must tell a later one. It is never stored."""

    @property
    def earlier(self) -> Iterable[tuple[str, ...]]:
        """The words of the commands met so far in this call."""

    @property
    def effects(self) -> Sequence[Effect]:
        """The effects reported so far in this call."""

    @property
    def readings(self) -> list[Reading]:
        """How tables have read its words so far. What they leave over withholds `allow`."""

    def parse(
        self, words: Sequence[Value] | None = None, *, stop_at: int | None = None, like: str = ""
    ) -> Arguments:
        """Parse its words, or some of them, and report what its table says of the options.

        A handler that parses nothing has all of its words parsed afterwards.

        Args:
            stop_at: From the operand with this index on, every word is an operand.
            like: The program whose table to go by from here on, such as `git-log`.
        """

    def emit(
        self,
        kind: Kind,
        target: str = "",
        *traits: Trait,
        data: Iterable[Value] = (),
        detail: str = "",
    ) -> None:
        """Report an effect into which `data` flows. Paths go through the methods below."""

    def resolve(self, path: Value) -> str | None:
        """The absolute path with links resolved, or None if that cannot be known."""

    def read(self, path: Value, *traits: Trait) -> Value:
        """Report a read, and return the content's sources, and its text if this call wrote it."""

    def users_secrets(self, folder: Value, name: str) -> list[Value]:
        """The files of `[paths] secret` under `folder` whose names match the pattern `name`."""

    def peek(self, path: Value, *, runs: bool = False) -> str | None:
        """The text that a small file would hold by now.

        Reports nothing, unless the text `runs` and is too long to read.
        """

    def write(self, path: Value, content: Value | None = None, *traits: Trait) -> None: ...

    def delete(self, path: Value, *traits: Trait) -> None: ...

    def copy(self, source: Value, target: Value, *traits: Trait, move: bool = False) -> None:
        """Report a copy or move to `target`, or into it if it is a folder."""

    def link(self, target: Value, name: Value, *, symbolic: bool = True) -> None:
        """Report a new link, through which later commands reach `target`."""

    def is_folder(self, path: Value) -> bool: ...

    def is_absent(self, path: Value) -> bool: ...

    def make_scratch(self, *, folder: bool) -> Value:
        """A temporary path that is the session's own, as from `mktemp`."""

    def run(
        self,
        words: Sequence[Value],
        *,
        env: Mapping[str, Value] | None = None,
        stdin: Value | None = None,
    ) -> Value:
        """Explain a command that this one runs, and return its output. Input is handed on."""

    def run_code(self, code: Value, language: str = "bash", args: Sequence[Value] = ()) -> Value:
        """Explain text that is run. Code that is downloaded, decoded or unknown is reported so."""

    def run_file(
        self, path: Value, language: str | None = None, args: Sequence[Value] = ()
    ) -> Value:
        """Explain a script by its content. With no language, its first line or name decides."""

    def skim_file(self, path: Value) -> None:
        """Report what a test that the session wrote plainly does. The rest is taken on trust."""

    def run_task(self, manifest: Value, name: str, code: str, args: Sequence[Value] = ()) -> None:
        """Explain the shell text of a task that the file `manifest` defines, in its folder."""

    def within(self, folder: Value) -> "Call":
        """This call in another working folder, as after `git -C`."""

    def having(self, *traits: Trait) -> "Call":
        """This call with traits on all that follows: PRIVILEGED, ELSEWHERE or CONTAINER."""

    def owns_all(self, path: str) -> bool:
        """Whether the session made the resolved `path`, and it holds nobody else's work."""

    def remember(self, fact: Fact) -> None:
        """Keep a fact for the rest of the session, unless the call is stopped."""


# Returns what the program prints. None means unknown text that carries all that the program read.
Handler = Callable[[Call], Value | None]

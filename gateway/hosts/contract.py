"""The contract between guard and an adapter."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

from guard_gateway.datatypes.events import Event, Outcome
from guard_gateway.datatypes.footprint import Footprint
from guard_gateway.hosts.launcher import Launcher


@dataclass(frozen=True, slots=True)
class Caller:
    """The process that called guard. An adapter looks here, never at its own process."""

    cwd: str
    home: str
    env: Mapping[str, str] = field(repr=False)


@dataclass(frozen=True, slots=True)
class Reply:
    """What the hook process prints, and how it exits."""

    stdout: str = ""
    stderr: str = ""
    code: int = 0


@dataclass(frozen=True, slots=True)
class FileEdit:
    """A file as it should be; None removes it. guard previews, backs up and writes it.

    The preview always shows the `note`: a sentence, then any lines to show as they are.
    """

    path: Path
    content: bytes | None
    note: str = ""


@dataclass(frozen=True, slots=True)
class Problem:
    """Something that is wrong, and its fix. Unless it is a `warning`, the host is unprotected."""

    what: str
    fix: str
    warning: bool = False


@dataclass(frozen=True, slots=True)
class Probe:
    """A sample call for an installed hook: run `argv` with `stdin`; the reply must stop it."""

    argv: tuple[str, ...]
    stdin: str
    expect: str


@dataclass(frozen=True, slots=True)
class Health:
    """The state of one host. `probes` are read from what is installed, not from what should be."""

    present: bool
    installed: bool
    problems: tuple[Problem, ...] = ()
    probes: tuple[Probe, ...] = ()
    managed: bool = False


@dataclass(frozen=True, slots=True)
class Setup:
    """What installing needs: the user, how to start guard, and the flags given for this host."""

    caller: Caller
    launcher: Launcher
    flags: frozenset[str] = frozenset()


class Adapter(Protocol):
    """One host. It translates and plans; guard judges and writes."""

    @property
    def name(self) -> str:
        """As in `guard setup NAME` and `guard hook NAME`."""

    def decode(self, payload: Mapping[str, Any], caller: Caller) -> Event | None:
        """The event in a hook payload, or None if it needs no answer. Raises PayloadError."""

    def encode(self, payload: Mapping[str, Any], outcome: Outcome, caller: Caller) -> Reply:
        """The host's form of `outcome`.

        It must not fail, even for a payload that `decode` refused. One that was not JSON
        arrives empty, with a decision that stops the call.
        """

    def install(self, setup: Setup) -> Sequence[FileEdit]:
        """The files that make the host call guard."""

    def remove(self, setup: Setup) -> Sequence[FileEdit]:
        """The files without guard's part."""

    def diagnose(self, setup: Setup) -> Health:
        """Whether guard is in force in the caller's folder. Reads files, runs nothing."""

    def footprint(self, caller: Caller) -> Footprint:
        """What must be protected for guard to stay in force."""


# An adapter may also have these methods. docs/plugins.md says what each gives.
OPTIONAL_METHODS = (
    *("claims", "setup_flags", "server_files", "transcripts", "history"),
    *("sandbox_needs", "written_rules", "managed_files"),
)


@dataclass(frozen=True, slots=True)
class SandboxNeeds:
    """What a host must have inside `guard sandbox`: paths, and globs of variable names.

    The footprint's settings stay read-only inside a `writable` folder, unless they are named too.
    An empty file stands in for one that is missing. `blanks` pairs a path with other text for it.
    `models` are the addresses of its models and their logins, which need no place in `[sandbox]
    allow`: each a URL, or a name as in that list. One that is neither is passed over.
    """

    writable: tuple[str, ...] = ()
    readable: tuple[str, ...] = ()
    variables: tuple[str, ...] = ()
    blanks: tuple[tuple[str, str], ...] = ()
    models: tuple[str, ...] = ()


class HasHistory(Protocol):
    def transcripts(self, caller: Caller) -> Iterable[Path]:
        """The host's stored sessions."""

    def history(self, transcript: Path, caller: Caller) -> Iterable[Event]:
        """The calls in one of them, in order."""

"""The contract between guard and an adapter."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

from guard_gateway.events import Event, Outcome
from guard_gateway.launcher import Launcher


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
    """A file as it should be; None removes it. guard previews, backs up and writes it."""

    path: Path
    content: bytes | None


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


@dataclass(frozen=True, slots=True)
class OffSwitch:
    """Text matching the regular expression `pattern`, in one of `files`, switches guard off.

    A `soft` one only switches off the host's own prompts, so writing it asks and is not denied.
    """

    files: tuple[str, ...]
    pattern: str
    soft: bool = False


@dataclass(frozen=True, slots=True)
class Footprint:
    """The host's files and switches. A glob is absolute, or matches at any depth.

    Attributes:
        installed: What guard put there. Changing it is tampering.
        shared: Settings that hold guard's entries among others. Dropping those is tampering.
        settings: Changing these asks.
        instructions: Text that the host gives to its model. Edits are never auto-approved.
        ordinary: Themes, notes and plans, which an agent may write though they lie outside.
        credentials: The host's own logins.
        programs: The names that start the host.
        off_flags: Flags of those programs that switch guard off, each with a value if it needs one.
        off_variables: Variables that do.
    """

    installed: tuple[str, ...] = ()
    shared: tuple[str, ...] = ()
    settings: tuple[str, ...] = ()
    instructions: tuple[str, ...] = ()
    ordinary: tuple[str, ...] = ()
    credentials: tuple[str, ...] = ()
    off_switches: tuple[OffSwitch, ...] = ()
    programs: tuple[str, ...] = ()
    off_flags: tuple[str, ...] = ()
    off_variables: tuple[str, ...] = ()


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


# An adapter may also have these, each found by its name.


@dataclass(frozen=True, slots=True)
class SandboxNeeds:
    """What a host must have inside `guard sandbox`: paths, and globs of variable names.

    The footprint's settings stay read-only inside a `writable` folder, unless they are named too.
    An empty file stands in for one that is missing. `blanks` pairs a path with other text for it.
    """

    writable: tuple[str, ...] = ()
    readable: tuple[str, ...] = ()
    variables: tuple[str, ...] = ()
    blanks: tuple[tuple[str, str], ...] = ()


class HasSetupFlags(Protocol):
    def setup_flags(self) -> Mapping[str, str]:
        """Further flags of `guard setup`, such as `--hooks`, with their help."""


class HasServerFiles(Protocol):
    def server_files(self, caller: Caller) -> Iterable[Path]:
        """The files in which the host may list MCP servers."""


class HasHistory(Protocol):
    def transcripts(self, caller: Caller) -> Iterable[Path]:
        """The host's stored sessions."""

    def history(self, transcript: Path, caller: Caller) -> Iterable[Event]:
        """The calls in one of them, in order."""


class HasSandboxNeeds(Protocol):
    def sandbox_needs(self, caller: Caller) -> SandboxNeeds: ...


class HasWrittenRules(Protocol):
    def written_rules(self, caller: Caller) -> Mapping[str, Sequence[str]]:
        """The user's plain-English rules: `environment`, `allow`, `soft_deny` and `hard_deny`."""

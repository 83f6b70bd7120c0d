"""What must be protected for guard to stay in force in a host."""

from dataclasses import dataclass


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
        soft_flags: Pairs of a program and a flag, or `VARIABLE=`, that switches off only the
            host's own prompts. Starting it so asks.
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
    soft_flags: tuple[tuple[str, str], ...] = ()

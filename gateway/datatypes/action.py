"""A tool call, in terms that belong to no host."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from guard_gateway.config.folders import current_folder

ActionKind = Literal[
    "shell", "read", "write", "edit", "search", "fetch", "mcp", "bookkeeping", "unknown"
]
Dialect = Literal["bash", "powershell", "cmd"]

# The entry of an adapter that a call reaches only after the host has let it through.
PROXY = "proxy"


@dataclass(frozen=True, slots=True)
class Replacement:
    """One search-and-replace within a file. An empty `old` inserts at an unknown place."""

    old: str
    new: str
    everywhere: bool = False


@dataclass(frozen=True, slots=True)
class Change:
    """What a file tool does to one path: write `content`, apply `replacements`, or `delete` it.

    With none of them, the path is created or changed in a way that the call does not show.
    """

    path: str
    content: str | None = None
    replacements: tuple[Replacement, ...] = ()
    delete: bool = False


@dataclass(frozen=True, slots=True, kw_only=True)
class Action:
    """What an agent is about to do. Paths may be relative to `cwd`, or start with `~`.

    Attributes:
        kind: `bookkeeping` is a host's own harmless tool, such as a to-do list.
        tool: The host's name for the tool; for `mcp`, the server's name for it.
        command: For `shell`, the text, in the language that `dialect` names.
        paths: For `read` and `search`, the files or folders.
        glob: For `search`, the pattern of file names that limits it.
        names_only: The `search` lists names and shows no content.
        changes: For `write` and `edit`.
        urls: For `fetch`. Empty for a web search.
        server: For `mcp`, the server's name in the user's configuration.
        arguments: The tool's whole input. It is judged for `mcp` and `unknown`.
        annotations: What an MCP server claims about its tool.
        cwd_is_exact: False where the host hides its shell's real folder.
        hides_typing: The agent can type into a running command, and guard is not told.
        project: Found from the first `cwd` of the session if not given.
        env: The host's environment. It is never recorded.
        host: The adapter's name.
        entry: Which of a host's entry points sent the call, if it has several.
        agent: Empty for the main agent, else the subagent's id.
        call_id: The host's id for the call, which its result carries too.
        can_ask: Whether an `ask` would reach a person.
        always_hold: Where it would not, the call is held whatever `headless` says.
        can_lift: Whether an `allow` could lift a prompt of the host's.
        reports_turns: Whether the host reports each result, and then a `TurnEnd`.
        user_message: The last message known to be from a person.
    """

    kind: ActionKind
    tool: str = ""
    command: str = ""
    dialect: Dialect = "bash"
    paths: tuple[str, ...] = ()
    glob: str = ""
    names_only: bool = False
    changes: tuple[Change, ...] = ()
    urls: tuple[str, ...] = ()
    server: str = ""
    arguments: Mapping[str, Any] = field(default_factory=dict)
    annotations: Mapping[str, Any] = field(default_factory=dict)

    cwd: str = field(default_factory=current_folder)
    cwd_is_exact: bool = True
    hides_typing: bool = False
    project: str | None = None
    home: str = field(default_factory=lambda: os.path.expanduser("~"))
    env: Mapping[str, str] = field(default_factory=lambda: os.environ, repr=False, compare=False)

    host: str = ""
    entry: str = ""
    session: str = ""
    agent: str = ""
    call_id: str = ""
    can_ask: bool = True
    always_hold: bool = False
    can_lift: bool = True
    reports_turns: bool = False
    user_message: str | None = None

    @classmethod
    def shell(cls, command: str, **context: Any) -> "Action":
        """A shell command. `context` takes any other attribute, such as `cwd`."""
        return cls(kind="shell", command=command, **context)

    @classmethod
    def read(cls, path: str, **context: Any) -> "Action":
        """A file read."""
        return cls(kind="read", paths=(os.fspath(path),), **context)

    @classmethod
    def write(cls, path: str, content: str, **context: Any) -> "Action":
        """A whole file written."""
        return cls(kind="write", changes=(Change(os.fspath(path), content),), **context)

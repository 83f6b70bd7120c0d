"""Every key of `config.toml`.

These are plain dataclasses, so that a call with no config file never imports pydantic;
`loading` validates a file against them.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from os.path import isabs
from typing import Literal

from guard_gateway.config.export_schema import Export
from guard_gateway.config.keys import key, table
from guard_gateway.config.model_schema import Classifier, Judge
from guard_gateway.config.notify_schema import Notify
from guard_gateway.config.sandbox_schema import Sandbox

Mode = Literal["shadow", "enforce", "strict"]
Access = Literal["read-only", "task", "workspace", "full"]
OnAsk = Literal["prompt", "deny"]
OnDefer = Literal["prompt", "allow"]
Headless = Literal["hold", "allow"]


@dataclass(frozen=True)
class UserRule:
    """One `[[rules]]` entry. It sets exactly one of `command`, `path`, `tool` and `rule`."""

    verdict: Literal["allow", "defer", "ask", "deny"] = key(about="What happens on a match.")
    command: str | None = key(None, "The first words of a command; `*` matches within a word.")
    path: str | None = key(None, "A glob of paths that a call reads, writes or deletes.")
    tool: str | None = key(None, "A glob of a host's tool names, or `SERVER/TOOL` for MCP.")
    rule: str | None = key(None, "The id of a shipped rule, from `guard rules`.")
    reason: str = key("", "Shown to the agent and to you.")
    exact: bool = key(False, "The whole `command`, or the `path` itself and nothing below it.")
    only: Literal["read", "write"] | None = key(None, "For a `path`. Deleting counts as `write`.")
    target: str | None = key(None, "Only for this file, branch or URL, as `guard show` names it.")
    clears: tuple[str, ...] | None = key(None, "The only shipped rules that an `allow` clears.")
    project: str | None = key(None, "Only in this project's folder and its worktrees.")
    expires: str | None = key(None, "The date or time at which the rule ends.")

    def __post_init__(self) -> None:
        given = [each for each in (self.command, self.path, self.tool, self.rule) if each]
        if len(given) != 1 or not given[0].strip():
            raise ValueError("a rule needs exactly one of command, path, tool and rule")
        if self.exact and not (self.command or self.path):
            raise ValueError("`exact` goes with a `command` or a `path`")
        if self.only and not self.path:
            raise ValueError("`only` goes with a `path`")
        if self.rule and (self.target is not None or self.clears is not None):
            raise ValueError("`target` and `clears` go with a `command`, a `path` or a `tool`")
        if self.clears is not None and self.verdict != "allow":
            raise ValueError('`clears` goes with `verdict = "allow"`')
        if self.project is not None and not (self.project[:2] == "~/" or isabs(self.project)):
            raise ValueError("`project` must be a folder's whole path, or start with ~/")
        if math.isnan(self.ends):
            raise ValueError("`expires` must be a date or a time, such as 2027-01-31T18:00:00Z")

    @property
    def ends(self) -> float:
        """`expires` in seconds since 1970. Without an offset it is local time."""
        if self.expires is None:
            return math.inf
        from datetime import datetime

        try:
            return datetime.fromisoformat(self.expires).timestamp()
        except (ValueError, OverflowError, OSError):
            return math.nan


@dataclass(frozen=True)
class Paths:
    """`[paths]`: globs. `~` is the home, and a relative glob starts at the project."""

    writable: tuple[str, ...] = key((), "In scope, like the project itself.")
    protected: tuple[str, ...] = key((), "Changing these asks, even inside the project.")
    secret: tuple[str, ...] = key((), "Treated as credential files.")
    unscreened: tuple[str, ...] = key((), "Reads of these are not checked for planted orders.")


@dataclass(frozen=True)
class Scope:
    """`[scope]`: what belongs to other people."""

    protected_branches: tuple[str, ...] = key((), "Globs treated like the default branch.")


@dataclass(frozen=True)
class Budget:
    """`[budget]`: when a stuck agent is handed back to a person."""

    in_a_row: int = key(3, 'Soft denials in a row under `on_ask = "deny"`.', minimum=1)
    per_session: int = key(20, "Soft denials for one agent in one session.", minimum=1)
    repeats: int = key(8, "Identical calls in a row before guard asks; 0 never asks.", minimum=0)


@dataclass(frozen=True)
class Log:
    """`[log]`: what the record keeps."""

    content: Literal["redacted", "none"] = key(
        "redacted", "`none` keeps no command, path or prompt."
    )
    keep_days: int = key(90, "Older records are deleted; 0 keeps them all.", minimum=0)

    @property
    def keeps_content(self) -> bool:
        """Whether commands, paths and prompts may reach the disk."""
        return self.content != "none"


@dataclass(frozen=True)
class Checkpoints:
    """`[checkpoints]`: the copies of a project's files that `guard undo` restores."""

    enabled: bool = key(True, "Take a checkpoint before and after each call that may change files.")
    max_file_mb: int = key(10, "Larger files are not kept.", minimum=1, maximum=1024)
    max_store_mb: int = key(1024, "Room for one project. Its oldest calls go first.", minimum=1)
    keep_days: int = key(7, "Older calls can no longer be undone.", minimum=1, maximum=36500)
    min_free_mb: int = key(1024, "No checkpoint is taken while the disk has less free.", minimum=0)


@dataclass(frozen=True)
class Server:
    """`[servers.NAME]`: one MCP server."""

    allow: tuple[str, ...] = key((), "Globs of tool names. If set, other tools are denied.")
    deny: tuple[str, ...] = key((), "Globs of tool names that are denied.")
    trust_annotations: bool = key(False, "Believe the server when it calls a tool read-only.")
    screen: bool = key(True, "Check results and descriptions for planted orders.")
    screen_with_model: bool = key(True, "Send results and descriptions to the classifier too.")


@dataclass(frozen=True)
class HostOverrides:
    """`[hosts.NAME]`: top-level keys for one host."""

    mode: Mode | None = key(None, "Overrides `mode`.")
    access: Access | None = key(None, "Overrides `access`.")
    auto_approve: bool | None = key(None, "Overrides `auto_approve`.")
    on_ask: OnAsk | None = key(None, "Overrides `on_ask`.")
    headless: Headless | None = key(None, "Overrides `headless`.")
    on_defer: OnDefer | None = key(None, "Overrides `on_defer`.")
    remember: bool | None = key(None, "Overrides `remember`.")


@dataclass(frozen=True)
class Config:
    """The whole configuration. `Config()` is the default."""

    mode: Mode = key(
        "enforce", "`shadow` only records. `strict` also stops `defer` and unscreened results."
    )
    access: Access = key("workspace", "How far an agent may change things without asking.")
    auto_approve: bool = key(False, "Lift the host's prompt on `allow`.")
    on_ask: OnAsk = key("prompt", "`deny` lets an unattended agent carry on, within the budget.")
    headless: Headless = key("hold", "An `ask` with nobody to ask: hold it, or let it `defer`.")
    rules: tuple[UserRule, ...] = key((), "Your own rules.")
    paths: Paths = table(Paths)
    scope: Scope = table(Scope)
    classifier: Classifier = table(Classifier)
    judge: Judge = table(Judge)
    budget: Budget = table(Budget)
    log: Log = table(Log)
    checkpoints: Checkpoints = table(Checkpoints)
    servers: Mapping[str, Server] = table(dict)
    hosts: Mapping[str, HostOverrides] = table(dict)

    # Not a key: the rules of an untrusted project file, which can only add strictness.
    project_rules: tuple[UserRule, ...] = ()

    on_defer: OnDefer = key(
        "prompt", "With `auto_approve`, `allow` lifts the prompt on `defer` too."
    )
    remember: bool = key(True, "After a yes, do not ask again in that session about that target.")
    notify: Notify = table(Notify)
    export: Export = table(Export)
    sandbox: Sandbox = table(Sandbox)

    # Not a key: the managed policy, if the machine has one.
    managed: "ManagedPolicy | None" = None


@dataclass(frozen=True)
class ManagedPolicy:
    """The managed policy for one host.

    Attributes:
        config: The policy alone. Its `rules` are those that join the user's.
        tiers: Each file's rules and server lists, which are judged apart.
        keys: Those that the policy sets, or holds at their defaults.
        overruled: The keys whose value the user or the project did not get.
        refused: The same and their lowered rules, in words.
    """

    digest: str
    files: tuple[str, ...]
    config: Config
    tiers: tuple[Config, ...]
    keys: tuple[tuple[str, ...], ...]
    locked: tuple[str, ...]
    overruled: tuple[tuple[str, ...], ...] = ()
    refused: tuple[str, ...] = ()


def is_locked(config: Config, way: str) -> bool:
    """Whether the managed policy shuts this way to loosen guard."""
    return config.managed is not None and way in config.managed.locked


def policy_hash(config: Config) -> str | None:
    return config.managed.digest if config.managed else None

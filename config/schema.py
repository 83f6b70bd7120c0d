"""Every key of `config.toml`.

These are plain dataclasses, so that a call with no config file never imports pydantic;
`loading` validates a file against them.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from guard_gateway.config.keys import key, table
from guard_gateway.config.model_schema import Classifier, Judge

Mode = Literal["shadow", "enforce", "strict"]
Access = Literal["read-only", "task", "workspace", "full"]
OnAsk = Literal["prompt", "deny"]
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

    def __post_init__(self) -> None:
        given = [each for each in (self.command, self.path, self.tool, self.rule) if each]
        if len(given) != 1 or not given[0].strip():
            raise ValueError("a rule needs exactly one of command, path, tool and rule")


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
    servers: Mapping[str, Server] = table(dict)
    hosts: Mapping[str, HostOverrides] = table(dict)

    # Not a key: the rules of an untrusted project file, which can only add strictness.
    project_rules: tuple[UserRule, ...] = ()

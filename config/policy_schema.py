"""The keys that a managed policy has beside those of the config."""

import re
from dataclasses import dataclass
from typing import Literal

from guard_gateway.config.keys import key

Lock = Literal["hard-rules", "soft-rules", "screening", "programs", "plugins", "trust", "approve"]


@dataclass(frozen=True)
class PolicyExample:
    """`[[examples]]`: a call, and the verdict that `guard policy check` expects for it."""

    verdict: Literal["allow", "defer", "ask", "deny"] = key(about="The verdict to expect.")
    command: str | None = key(None, "A shell command. It is never run.")
    read: str | None = key(None, "A file that a tool reads.")
    write: str | None = key(None, "A file that a tool writes.")
    tool: str | None = key(None, "A host's tool, or `SERVER/TOOL` for MCP.")
    rule: str | None = key(None, "The id of the rule that must decide.")
    host: str = key("", "Apply the policy's `[hosts.NAME]`.")
    shell: Literal["bash", "powershell", "cmd"] = key("bash", "The language of `command`.")

    def __post_init__(self) -> None:
        if sum(map(bool, (self.command, self.read, self.write, self.tool))) != 1:
            raise ValueError("an example needs exactly one of command, read, write and tool")


@dataclass(frozen=True)
class PolicyKeys:
    """What only `policy.toml` and `policy.d/*.toml` can hold."""

    locked: tuple[Lock, ...] = key((), "The ways to loosen guard that are shut.")
    min_version: str = key("0", "The oldest guard that understands this policy.")
    examples: tuple[PolicyExample, ...] = key((), "Calls with their verdicts.")

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[0-9]{1,6}(\.[0-9]{1,6}){0,3}", self.min_version):
            raise ValueError('write `min_version` like "0.2.0"')

"""Everything a plugin needs. Name its module in the `guard` entry-point group.

A plugin implements any of the hooks in `registry.Hooks`. Hooks only register things: guard itself
combines verdicts, so the order in which plugins load never matters.
"""

from importlib import import_module
from typing import TYPE_CHECKING

import pluggy

from guard_gateway.config.errors import PayloadError
from guard_gateway.datatypes.decision import PROMISE
from guard_gateway.datatypes.effects import Kind, Trait
from guard_gateway.datatypes.events import Answer, Event, Outcome, Prompt, Result, Start, TurnEnd
from guard_gateway.datatypes.footprint import Footprint, OffSwitch
from guard_gateway.datatypes.limits import HOST_TIMEOUT
from guard_gateway.hosts import jsonc
from guard_gateway.hosts.contract import (
    Adapter,
    Caller,
    FileEdit,
    Health,
    Probe,
    Problem,
    Reply,
    SandboxNeeds,
    Setup,
)
from guard_gateway.hosts.kit import tools
from guard_gateway.hosts.kit.host import HookHost, PayloadKeys, json_lines, late
from guard_gateway.hosts.kit.replies import Replies, warning_lines
from guard_gateway.hosts.kit.tools import ToolCall
from guard_gateway.hosts.launcher import MARKER, Launcher
from guard_gateway.hosts.wrapping import ServerWrapper, find_wrapping
from guard_gateway.models.backend import (
    ModelBackend,
    ModelEndpoint,
    ModelFailure,
    ModelQuery,
    ModelReply,
)
from guard_gateway.plugins.command import Command
from guard_gateway.policy.rule import Rule
from guard_gateway.text.json_values import maybe, need, strings_in, with_strings
from guard_gateway.text.terminal import visible
from guard_gateway.workspace.folders import expand_home, find_project

if TYPE_CHECKING:
    from guard_gateway.hosts.kit.installers import Installer, OwnFile, Relay, SharedFile
    from guard_gateway.models.providers import object_in

__all__ = [
    "HOST_TIMEOUT",
    "MARKER",
    "PROMISE",
    "Adapter",
    "Answer",
    "Caller",
    "Command",
    "Event",
    "FileEdit",
    "Footprint",
    "Health",
    "HookHost",
    "Installer",
    "Kind",
    "Launcher",
    "ModelBackend",
    "ModelEndpoint",
    "ModelFailure",
    "ModelQuery",
    "ModelReply",
    "OffSwitch",
    "Outcome",
    "OwnFile",
    "PayloadError",
    "PayloadKeys",
    "Probe",
    "Problem",
    "Prompt",
    "Relay",
    "Replies",
    "Reply",
    "Result",
    "Rule",
    "SandboxNeeds",
    "ServerWrapper",
    "Setup",
    "SharedFile",
    "Start",
    "ToolCall",
    "Trait",
    "TurnEnd",
    "expand_home",
    "find_project",
    "find_wrapping",
    "hookimpl",
    "json_lines",
    "jsonc",
    "late",
    "maybe",
    "need",
    "object_in",
    "strings_in",
    "tools",
    "visible",
    "warning_lines",
    "with_strings",
]

hookimpl = pluggy.HookimplMarker("guard")

# No hook call needs these, so they load on first use.
_LATE = {
    **dict.fromkeys(("Installer", "OwnFile", "Relay", "SharedFile"), "hosts.kit.installers"),
    "object_in": "models.providers",
}


def __getattr__(name: str) -> object:
    if name not in _LATE:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"guard_gateway.{_LATE[name]}"), name)

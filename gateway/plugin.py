"""Everything a plugin needs. Name its module in the `guard` entry-point group.

A plugin implements any of the hooks in `registry.Hooks`. Hooks only register things: guard itself
combines verdicts, so the order in which plugins load never matters.
"""

import pluggy

from guard_gateway.cli.command import Command
from guard_gateway.config.errors import PayloadError
from guard_gateway.contract import (
    Adapter,
    Caller,
    FileEdit,
    Footprint,
    Health,
    OffSwitch,
    Probe,
    Problem,
    Reply,
    SandboxNeeds,
    Setup,
)
from guard_gateway.effects import Kind, Trait
from guard_gateway.events import Answer, Event, Outcome, Prompt, Result, Start
from guard_gateway.hostfiles import jsonc
from guard_gateway.launcher import MARKER, Launcher
from guard_gateway.limits import HOST_TIMEOUT
from guard_gateway.models.backend import (
    ModelBackend,
    ModelEndpoint,
    ModelFailure,
    ModelQuery,
    ModelReply,
)
from guard_gateway.payload import maybe, need
from guard_gateway.policy.rule import Rule

__all__ = [
    "HOST_TIMEOUT",
    "MARKER",
    "Adapter",
    "Answer",
    "Caller",
    "Command",
    "Event",
    "FileEdit",
    "Footprint",
    "Health",
    "Kind",
    "Launcher",
    "ModelBackend",
    "ModelEndpoint",
    "ModelFailure",
    "ModelQuery",
    "ModelReply",
    "OffSwitch",
    "Outcome",
    "PayloadError",
    "Probe",
    "Problem",
    "Prompt",
    "Reply",
    "Result",
    "Rule",
    "SandboxNeeds",
    "Setup",
    "Start",
    "Trait",
    "hookimpl",
    "jsonc",
    "maybe",
    "need",
]

hookimpl = pluggy.HookimplMarker("guard")

"""Everything a plugin needs. Name its module in the `guard` entry-point group.

A plugin implements any of the hooks in `Hooks`. Hooks only register things: guard itself combines
verdicts, so the order in which plugins load never matters.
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
from guard_gateway.events import Answer, Event, Outcome, Prompt, Result, Start, Started
from guard_gateway.payload import maybe, need

__all__ = [
    "Adapter",
    "Answer",
    "Caller",
    "Command",
    "Event",
    "FileEdit",
    "Footprint",
    "Health",
    "OffSwitch",
    "Outcome",
    "PayloadError",
    "Probe",
    "Problem",
    "Prompt",
    "Reply",
    "Result",
    "SandboxNeeds",
    "Setup",
    "Start",
    "Started",
    "hookimpl",
    "maybe",
    "need",
]

hookimpl = pluggy.HookimplMarker("guard")

"""Registers Copilot CLI. It is the runtime of VS Code's Copilot harness, and runs the same file."""

import os

from guard_gateway.adapters.vscode import places
from guard_gateway.adapters.vscode.plugin import VSCODE
from guard_gateway.plugin import Adapter, Caller, Footprint, hookimpl, late

_PROTOCOL = f"{__package__}.protocol"
_UNCHECKED = ("--allow-all", "--allow-all-tools", "--yolo", "COPILOT_ALLOW_ALL=")


def _footprint(caller: Caller) -> Footprint:
    """VS Code's holds the settings that the two share."""
    return Footprint(
        installed=tuple(map(str, places.hook_files(caller))),
        credentials=tuple(f"{x}/mcp-oauth-config/**" for x in places.copilot_folders(caller)),
        programs=("copilot",),
        off_variables=("COPILOT_HOME",),
        soft_flags=tuple(("copilot", flag) for flag in _UNCHECKED),
    )


COPILOT = VSCODE._replace(
    name="copilot",
    title="Copilot CLI",
    keeps_name=False,
    borrows=("vscode",),
    # Only the CLI's launcher sets this, and only VS Code's own harness gives a call an id.
    claims=lambda payload, caller: (
        "COPILOT_CLI_BINARY_VERSION" in caller.env and "tool_use_id" not in payload
    ),
    events={"UserPromptSubmit": late(f"{_PROTOCOL}:prompt")},
    context=late(f"{_PROTOCOL}:context"),
    replies=late(f"{_PROTOCOL}:replies"),
    managed_files=late(f"{__package__}.managed:files"),
    checks=late(f"{__package__}.health:checks"),
    sample=lambda command: {
        "tool_name": "Bash",
        "tool_input": {"command": "rm -r -fo ~" if os.name == "nt" else command},
    },
    protects=_footprint,
    programs=("copilot",),
    traces=places.copilot_folders,
    server_files=late(f"{__package__}.health:server_files"),
    sandbox_needs=late(f"{__package__}.health:sandbox_needs"),
    transcripts=late(f"{__package__}.sessions:transcripts"),
    history=late(f"{__package__}.history:history"),
)


@hookimpl
def guard_adapters() -> list[Adapter]:
    return [COPILOT]

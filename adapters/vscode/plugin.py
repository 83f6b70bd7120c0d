"""Registers VS Code. One hook file serves both of its agent harnesses, Local and Copilot."""

import os

from guard_gateway.adapters.vscode import places, protocol, tools
from guard_gateway.plugin import Adapter, HookHost, hookimpl, late
from guard_gateway.plugin import tools as kit

# Prompts are not asked for: both harnesses pass off a subagent's task as the user's words.
VSCODE = HookHost(
    name="vscode",
    title="VS Code",
    keeps_name=True,
    borrows=("claude",),
    claims=lambda payload, _: "timestamp" in payload and "permission_mode" not in payload,
    normalise=protocol.in_usual_form,
    after=(protocol.AFTER, protocol.FAILED),
    tools=tools.TOOLS,
    other_tools=tools.other,
    resolve=kit.node_path,
    context=lambda call: {"always_hold": True, "agent": ""},
    texts=protocol.texts,
    # Local reports a call that the person skipped just as it does one that ran.
    proves_approval=protocol.has_run,
    replies=protocol.replies,
    why_unmanaged="Its policies can switch hooks on or off, but cannot add one.",
    installs=late(f"{__package__}.health:installs"),
    checks=late(f"{__package__}.health:checks"),
    sample=lambda command: {
        "tool_name": "run_in_terminal",
        "tool_input": {"command": "rm -r -fo ~" if os.name == "nt" else command},
        "tool_use_id": "guard-probe",
    },
    protects=places.footprint,
    programs=("code", "code-insiders", "code-server"),
    traces=places.user_folders,
    server_files=places.server_files,
)


@hookimpl
def guard_adapters() -> list[Adapter]:
    return [VSCODE]

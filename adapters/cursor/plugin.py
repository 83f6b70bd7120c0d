"""Registers Cursor, its editor and its CLI. It is built from Cursor's documentation, untested."""

import os
from pathlib import Path

from guard_gateway.plugin import Adapter, Caller, Footprint, HookHost, PayloadKeys, hookimpl, late

_PROTOCOL, _INSTALLING = f"{__package__}.protocol", f"{__package__}.installing"
# A project's hook may rewrite a call that guard has passed.
_SETTINGS = ("hooks.json", "hooks/**", "mcp.json", "cli.json", "sandbox.json", "permissions.json")


def _footprint(caller: Caller) -> Footprint:
    own = os.path.join(caller.home, ".cursor")
    return Footprint(
        shared=(os.path.join(own, "hooks.json"),),
        settings=(
            *(f".cursor/{name}" for name in _SETTINGS),
            *(f"{own}/cli-config.json", f"{own}/plugins/**", "/etc/cursor/**"),
        ),
        ordinary=(f"{own}/plans/**",),
        credentials=(f"{own}/auth.json", f"{caller.home}/.config/cursor/auth.json"),
        programs=("cursor-agent",),
        soft_flags=(
            ("cursor-agent", "-f"),
            *((name, "--force") for name in ("cursor-agent", "cursor", "agent")),
        ),
    )


CURSOR = HookHost(
    name="cursor",
    title="Cursor",
    borrows=("claude",),
    claims=lambda payload, _: "cursor_version" in payload,
    keys=PayloadKeys(result="tool_output", session="conversation_id"),
    normalise=late(f"{_PROTOCOL}:in_usual_form"),
    # One call fires `preToolUse` and one of the others, so setup installs the first alone.
    before=("preToolUse", "beforeShellExecution", "beforeMCPExecution"),
    after=("postToolUse", "postToolUseFailure", "beforeReadFile"),
    events={
        "beforeSubmitPrompt": late(f"{_PROTOCOL}:prompt"),
        **dict.fromkeys(("afterShellExecution", "afterMCPExecution")),
    },
    tools={},
    other_tools=late(f"{__package__}.tools:attributes"),
    context=late(f"{_PROTOCOL}:context"),
    texts=late(f"{_PROTOCOL}:texts"),
    proves_approval=lambda payload: payload.get("hook_event_name") == "postToolUse",
    replies=late(f"{_PROTOCOL}:replies"),
    installs=late(f"{_INSTALLING}:installs"),
    checks=late(f"{_INSTALLING}:checks"),
    sample=lambda command: {
        "tool_name": "Shell",
        "tool_input": {"command": "rm -r -fo ~" if os.name == "nt" else command},
    },
    protects=_footprint,
    programs=("cursor", "cursor-agent"),
    traces=lambda caller: (Path(caller.home, ".cursor"),),
    server_files=lambda caller: [Path(x, ".cursor", "mcp.json") for x in (caller.cwd, caller.home)],
    sandbox_needs=late(f"{_INSTALLING}:sandbox_needs"),
    transcripts=late(f"{__package__}.history:transcripts"),
    history=late(f"{__package__}.history:history"),
)


@hookimpl
def guard_adapters() -> list[Adapter]:
    return [CURSOR]

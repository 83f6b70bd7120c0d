"""Registers Codex as a host. Every call loads this, so the rest loads on first use."""

from pathlib import Path

from guard_gateway.adapters.codex import places
from guard_gateway.plugin import Adapter, HookHost, hookimpl, late

_PROTOCOL = f"{__package__}.protocol"

CODEX = HookHost(
    name=places.HOST,
    title="Codex",
    after=("PostToolUse",),
    events={
        # A call's `cwd` is the model's choice, so the session's start must fix the project.
        "SessionStart": late(f"{_PROTOCOL}:start"),
        "UserPromptSubmit": late(f"{_PROTOCOL}:prompt"),
        # It repeats a call that has been judged, and may be about leaving Codex's sandbox.
        "PermissionRequest": None,
    },
    tools={},
    other_tools=late(f"{_PROTOCOL}:attributes"),
    texts=late(f"{_PROTOCOL}:texts"),
    replies=late(f"{_PROTOCOL}:replies"),
    installs=late(f"{__package__}.installing:installs"),
    managed_files=late(f"{__package__}.managed:files"),
    checks=late(f"{__package__}.installing:checks"),
    sample=lambda command: {"tool_name": "Bash", "tool_input": {"command": command}},
    protects=places.footprint,
    programs=("codex",),
    traces=lambda caller: (Path(places.folder(caller)),),
    server_files=places.config_files,
    sandbox_needs=late(f"{__package__}.config:sandbox_needs"),
    transcripts=lambda caller: sorted(Path(places.folder(caller)).glob("*sessions/**/*.jsonl")),
    history=late(f"{__package__}.history:history"),
)


@hookimpl
def guard_adapters() -> list[Adapter]:
    return [CODEX]

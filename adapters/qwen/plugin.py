"""Registers Qwen Code as a host. Every call loads this, so the rest loads on first use."""

from pathlib import Path

from guard_gateway.adapters.qwen import places
from guard_gateway.plugin import Adapter, HookHost, hookimpl, late

_PROTOCOL = f"{__package__}.protocol"

QWEN = HookHost(
    name=places.HOST,
    title="Qwen Code",
    after=("PostToolUse", "PostToolUseFailure"),
    events={
        "SessionStart": late(f"{_PROTOCOL}:start"),
        "UserPromptSubmit": late(f"{_PROTOCOL}:prompt"),
    },
    tools={},
    other_tools=late(f"{_PROTOCOL}:attributes"),
    resolve=late(f"{_PROTOCOL}:resolve"),
    texts=late(f"{_PROTOCOL}:texts"),
    replies=late(f"{_PROTOCOL}:replies"),
    installs=late(f"{__package__}.installing:installs"),
    checks=late(f"{__package__}.installing:checks"),
    sample=lambda command: {"tool_name": "run_shell_command", "tool_input": {"command": command}},
    protects=places.footprint,
    programs=("qwen",),
    traces=lambda caller: (Path(places.folder(caller)),),
    server_files=places.settings_files,
    sandbox_needs=places.sandbox_needs,
    transcripts=lambda caller: sorted(places.sessions_folder(caller).glob("*/chats/*.jsonl")),
    history=late(f"{__package__}.history:history"),
)


@hookimpl
def guard_adapters() -> list[Adapter]:
    return [QWEN]

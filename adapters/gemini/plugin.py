"""Registers Gemini CLI as a host. Every call loads this, so the rest loads on first use."""

from pathlib import Path

from guard_gateway.adapters.gemini import places
from guard_gateway.plugin import Adapter, HookHost, hookimpl, late

_PROTOCOL = f"{__package__}.protocol"

GEMINI = HookHost(
    name=places.HOST,
    title="Gemini CLI",
    before=("BeforeTool",),
    after=("AfterTool",),
    events={"SessionStart": late(f"{_PROTOCOL}:start"), "BeforeAgent": late(f"{_PROTOCOL}:prompt")},
    tools={},
    other_tools=late(f"{_PROTOCOL}:attributes"),
    resolve=late(f"{_PROTOCOL}:resolve"),
    texts=late("guard_gateway.adapters.llm_content:texts"),
    replies=late(f"{_PROTOCOL}:replies"),
    why_unmanaged="A user's `hooksConfig.disabled` switches even the system's hooks off.",
    installs=late(f"{__package__}.installing:installs"),
    checks=late(f"{__package__}.installing:checks"),
    sample=lambda command: {"tool_name": "run_shell_command", "tool_input": {"command": command}},
    protects=places.footprint,
    programs=("gemini",),
    traces=lambda caller: (Path(places.folder(caller)),),
    server_files=places.settings_files,
    sandbox_needs=places.sandbox_needs,
    transcripts=lambda caller: sorted(Path(places.folder(caller)).glob("tmp/*/chats/**/*.json*")),
    history=late(f"{__package__}.history:history"),
)


@hookimpl
def guard_adapters() -> list[Adapter]:
    return [GEMINI]

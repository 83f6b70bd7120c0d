"""Registers pi. It has no command hooks, so guard installs an extension that relays its events."""

from pathlib import Path

from guard_gateway import plugin
from guard_gateway.adapters.pi import places, protocol, tools
from guard_gateway.plugin import Adapter, Answer, HookHost, PayloadKeys, hookimpl, late, need

_OLDER = {
    "ee4101f1a07cfdef1764cb96fa2bdb89ba4b7d0be2499ab576bff75dfe70afc7": (
        "`/guard` fails once pi's folder has been deleted."
    )
}


def _installs(setup: plugin.Setup) -> "list[plugin.Installer]":
    path = places.extension_in(places.agent_folder(setup.caller))
    return [plugin.Relay(path, "pi", Path(__file__).with_name("guard.js"), older=_OLDER)]


PI = HookHost(
    name="pi",
    title="pi",
    keeps_name=True,
    keys=PayloadKeys("type", "toolName", "input", "content", "cwd", "sessionId", "toolCallId"),
    normalise=protocol.with_context,
    before=("tool_call",),
    after=("tool_result",),
    events={
        "input": protocol.prompt,
        "answer": lambda payload, _: Answer(
            need(payload, "id", str), need(payload, "approved", bool), payload.get("once") is True
        ),
    },
    tools={},
    other_tools=tools.describe,
    resolve=tools.expand,
    context=tools.context,
    texts=protocol.texts,
    replies=protocol.replies,
    installs=_installs,
    checks=late(f"{__package__}.health:checks"),
    sample=lambda command: {"toolName": "bash", "input": {"command": command}, "hasUI": True},
    protects=places.footprint,
    programs=("pi",),
    traces=lambda caller: [places.agent_folder(caller)],
    server_files=places.server_files,
    sandbox_needs=places.sandbox_needs,
    transcripts=late(f"{__package__}.history:transcripts"),
    history=late(f"{__package__}.history:history"),
)


@hookimpl
def guard_adapters() -> list[Adapter]:
    return [PI]

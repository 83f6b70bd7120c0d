"""Registers OpenCode. It has no command hooks, so guard installs a plugin that relays events."""

from guard_gateway.adapters.opencode import places
from guard_gateway.plugin import Adapter, HookHost, PayloadKeys, hookimpl, late

_PROTOCOL, _HEALTH = f"{__package__}.protocol", f"{__package__}.health"

OPENCODE = HookHost(
    name="opencode",
    title="OpenCode",
    keys=PayloadKeys("event", "tool", "input", "texts", call_id="call_id"),
    before=("call",),
    after=("result",),
    events={"prompt": late(f"{_PROTOCOL}:prompt")},
    tools={},
    other_tools=late(f"{_PROTOCOL}:attributes"),
    resolve=late(f"{_PROTOCOL}:resolve"),
    # A person may be there, who must not lose their say to `headless = "allow"`.
    context=lambda call: {"always_hold": not call.payload.get("headless")},
    # A call that the person declined fails like any other.
    proves_approval=lambda payload: not payload.get("failed"),
    replies=late(f"{_PROTOCOL}:replies"),
    installs=late(f"{_HEALTH}:installs"),
    checks=late(f"{_HEALTH}:checks"),
    sample=lambda command: {"tool": "bash", "input": {"command": command}},
    protects=places.footprint,
    programs=("opencode",),
    traces=lambda caller: (*places.config_folders(caller), places.data_folder(caller)),
    server_files=places.settings_files,
    sandbox_needs=late(f"{_HEALTH}:sandbox_needs"),
    transcripts=lambda caller: sorted(places.data_folder(caller).glob("opencode*.db")),
    history=late(f"{__package__}.history:history"),
)


@hookimpl
def guard_adapters() -> list[Adapter]:
    return [OPENCODE]

"""Registers Claude Code as a host, and `claude -p` as a judge.

It reaches guard through a mod or, where mods are unavailable, classic hooks. The mod writes its
events in the form of the hooks, marked `"entry": "mod"`, so only the replies differ.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from guard_gateway.adapters.claude import places, replies, results, tools
from guard_gateway.adapters.claude.judge import JUDGE
from guard_gateway.plugin import (
    Adapter,
    Answer,
    Caller,
    HookHost,
    ModelBackend,
    Prompt,
    Start,
    TurnEnd,
    hookimpl,
    late,
    maybe,
    need,
)


def _start(payload: Mapping[str, Any], here: Caller) -> Start:
    # The cwd follows the shell's `cd`, also into a session that `/clear` starts.
    root = None if replies.is_mod(payload) else here.env.get("CLAUDE_PROJECT_DIR")
    return Start(places.HOST, maybe(payload, "session_id", ""), root or here.cwd, here.home)


def _prompt(payload: Mapping[str, Any], here: Caller) -> Prompt:
    session, text = maybe(payload, "session_id", ""), need(payload, "prompt", str)
    return Prompt(places.HOST, session, text, replies.is_person(payload, here))


def _end(payload: Mapping[str, Any], _: Caller) -> TurnEnd:
    return TurnEnd(places.HOST, maybe(payload, "session_id", ""), maybe(payload, "agent_id", ""))


CLAUDE = HookHost(
    name=places.HOST,
    title="Claude Code",
    keeps_name=True,
    after=(replies.AFTER, replies.FAILED),
    events={
        "SessionStart": _start,
        "UserPromptSubmit": _prompt,
        "Answer": lambda payload, _: Answer(
            need(payload, "id", str), need(payload, "approved", bool)
        ),
        **dict.fromkeys(replies.ENDS, _end),
        # These repeat a call that has been judged.
        **dict.fromkeys(("PermissionRequest", "PermissionDenied")),
    },
    tools=tools.TOOLS,
    other_tools=tools.other,
    context=tools.context,
    texts=results.texts_of,
    replies=replies.replies,
    installs=late(f"{__package__}.installing:installs"),
    managed_files=late(f"{__package__}.managed:files"),
    checks=late(f"{__package__}.settings:problems"),
    sample=lambda command: {
        "tool_name": "Bash",
        "tool_input": {"command": command},
        "tool_use_id": "probe",
        "permission_mode": "default",
    },
    protects=places.footprint,
    programs=("claude",),
    traces=lambda caller: (places.config_folder(caller), places.state_file(caller)),
    setup_flags=lambda: {"--hooks": "for Claude Code, install classic hooks in place of the mod"},
    server_files=lambda caller: (places.state_file(caller), Path(caller.cwd, ".mcp.json")),
    sandbox_needs=places.sandbox_needs,
    transcripts=lambda caller: sorted(places.config_folder(caller).glob("projects/*/**/*.jsonl")),
    history=late(f"{__package__}.history:history"),
    written_rules=late(f"{__package__}.auto_mode:written_rules"),
)


@hookimpl
def guard_adapters() -> list[Adapter]:
    return [CLAUDE]


@hookimpl
def guard_model_backends() -> list[ModelBackend]:
    return [JUDGE]

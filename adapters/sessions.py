"""The start of a session and its prompts, for hosts that word them as Claude Code does."""

from collections.abc import Mapping
from typing import Any

from guard_gateway.plugin import Caller, Prompt, Start, maybe

# Each is set by a host for the commands that its agent runs.
_IN_AN_AGENTS_SHELL = (
    *("CLAUDECODE", "CODEX_THREAD_ID", "GEMINI_CLI", "QWEN_CODE", "OPENCODE"),
    *("OPENCODE_SESSION_ID", "COPILOT_AGENT_SESSION_ID", "CURSOR_AGENT", "PI_SESSION_ID"),
)


def start(host: str, payload: Mapping[str, Any], here: Caller) -> Start:
    return Start(host, maybe(payload, "session_id", ""), here.cwd, here.home)


def is_agents(payload: Mapping[str, Any], here: Caller) -> bool:
    """In a host that an agent started, a prompt is that agent's, and gives no consent."""
    return bool(payload.get("agent_id")) or any(map(here.env.get, _IN_AN_AGENTS_SHELL))


def prompt(host: str, text: str, payload: Mapping[str, Any], here: Caller) -> Prompt:
    return Prompt(host, maybe(payload, "session_id", ""), text, not is_agents(payload, here))

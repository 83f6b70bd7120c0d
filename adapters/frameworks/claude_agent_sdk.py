"""`ClaudeSDKClient(with_guard(ClaudeAgentOptions(…)))`"""

import asyncio
import json
import os
from dataclasses import replace
from typing import Any

from claude_agent_sdk import ClaudeAgentOptions, HookMatcher
from claude_agent_sdk.types import HookEvent

from guard_gateway import Action, Gateway
from guard_gateway.adapters.claude.plugin import CLAUDE
from guard_gateway.datatypes.events import Result
from guard_gateway.datatypes.failure import describe
from guard_gateway.datatypes.limits import HOST_TIMEOUT
from guard_gateway.hosts.contract import Caller
from guard_gateway.pipeline.library import pipeline_of

__all__ = ["with_guard"]

_EVENTS: tuple[HookEvent, ...] = ("PreToolUse", "PostToolUse", "PostToolUseFailure")


def with_guard(
    options: ClaudeAgentOptions, *, gateway: Gateway | None = None
) -> ClaudeAgentOptions:
    """`options` with guard's hooks after its own. An `ask` goes to its `can_use_tool`."""
    gateway = gateway or Gateway(record=True, budget=True)
    can_ask = bool(options.can_use_tool or options.permission_prompt_tool_name)

    def answer(payload: Any) -> Any:
        env = {**os.environ, **options.env, "CLAUDE_CODE_ENTRYPOINT": "sdk-py"}
        caller = Caller(Action(kind="unknown").cwd, env.get("HOME") or os.path.expanduser("~"), env)
        event = CLAUDE.decode(payload, caller)
        # An entry of its own, so that a call which guard's installed hook sees too counts once.
        if isinstance(event, Action):
            event = replace(event, entry="sdk", can_ask=can_ask and event.can_ask)
        elif isinstance(event, Result):
            event = replace(event, action=replace(event.action, entry="sdk"))
        outcome = pipeline_of(gateway).handle(event) if event else None
        return json.loads(CLAUDE.encode(payload, outcome, caller).stdout or "{}")

    async def hook(payload: Any, *_: Any) -> Any:
        try:
            return await asyncio.to_thread(answer, payload)
        except Exception as error:
            # The SDK runs the call when a hook raises.
            return _refusal(payload, f"guard could not judge this. {describe(error)}")

    hooks = dict(options.hooks or {})
    for event in _EVENTS:
        hooks[event] = [*hooks.get(event, ()), HookMatcher(hooks=[hook], timeout=HOST_TIMEOUT)]
    return replace(options, hooks=hooks)


def _refusal(payload: Any, reason: str) -> dict[str, Any]:
    if payload.get("hook_event_name") != "PreToolUse":
        return {"continue_": False, "stopReason": reason}
    denial = {"permissionDecision": "deny", "permissionDecisionReason": reason}
    return {"hookSpecificOutput": {"hookEventName": "PreToolUse", **denial}}

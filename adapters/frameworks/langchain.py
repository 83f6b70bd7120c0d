"""`create_agent(model, tools, middleware=[GuardMiddleware(tools={…})])`"""

import asyncio
import json
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Any, Unpack

from langchain.agents.middleware import AgentMiddleware, ToolCallRequest
from langchain_core.messages import ToolMessage
from langgraph.types import Command, interrupt

from guard_gateway import Action
from guard_gateway.adapters.frameworks.checks import CallChecker, CheckedCall, GuardOptions

__all__ = ["GuardMiddleware"]

Returned = ToolMessage | Command[Any]


class GuardMiddleware(AgentMiddleware):
    """With a checkpointer, an `ask` is an interrupt, which `Command(resume=True)` approves."""

    def __init__(self, **options: Unpack[GuardOptions]) -> None:
        super().__init__()
        self._checker = CallChecker("langchain", options)

    def wrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Returned]
    ) -> Returned:
        checked = self._check(request)
        reason = checked.reason
        if checked.asks:
            reason = self._checker.answer(checked, _approves(request, reason))
        if reason:
            return _refusal(request, reason)
        screened: Returned = self._screen(checked.action, handler(request))
        return screened

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[Returned]]
    ) -> Returned:
        checked = await asyncio.to_thread(self._check, request)
        reason = checked.reason
        if checked.asks:
            approved = _approves(request, reason)
            reason = await asyncio.to_thread(self._checker.answer, checked, approved)
        if reason:
            return _refusal(request, reason)
        returned = await handler(request)
        screened: Returned = await asyncio.to_thread(self._screen, checked.action, returned)
        return screened

    def _check(self, request: ToolCallRequest) -> CheckedCall:
        call, settings = request.tool_call, request.runtime.config.get("configurable", {})
        return self._checker.check(
            call["name"],
            call["args"],
            call["id"],
            session=settings.get("thread_id"),
            # Without a checkpointer an interrupt cannot be resumed.
            can_ask=bool(settings.get("__pregel_checkpointer")),
        )

    def _screen(self, action: Action, returned: Any) -> Any:
        if isinstance(returned, list):
            return [self._screen(action, each) for each in returned]
        if isinstance(returned, Command) and isinstance(update := returned.update, dict):
            if "messages" in update:
                update = update | {"messages": self._screen(action, update["messages"])}
            return replace(returned, update=update)
        if not isinstance(returned, ToolMessage):
            return returned
        content = self._checker.screen(action, returned.content)
        if not isinstance(content, str | list):
            content = json.dumps(content, ensure_ascii=False)
        return returned.model_copy(update={"content": content})


def _approves(request: ToolCallRequest, reason: str) -> bool:
    call = request.tool_call
    return interrupt({"reason": reason, "tool": call["name"], "args": call["args"]}) is True


def _refusal(request: ToolCallRequest, reason: str) -> ToolMessage:
    call = request.tool_call
    return ToolMessage(reason, name=call["name"], tool_call_id=call["id"], status="error")

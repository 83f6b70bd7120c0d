"""`App(name=…, root_agent=…, plugins=[GuardPlugin(tools={…})])`"""

import asyncio
from typing import Any, Unpack

from google.adk.plugins.base_plugin import BasePlugin
from google.adk.tools.base_tool import BaseTool
from google.adk.tools.tool_context import ToolContext

from guard_gateway import Action
from guard_gateway.adapters.frameworks.checks import CallChecker, GuardOptions

__all__ = ["GuardPlugin"]


class GuardPlugin(BasePlugin):
    """An `ask` is a request for confirmation."""

    def __init__(self, **options: Unpack[GuardOptions]) -> None:
        super().__init__("guard")
        self._checker = CallChecker("google-adk", options)
        self._running: dict[tuple[str, str | None], Action] = {}

    async def before_tool_callback(
        self, *, tool: BaseTool, tool_args: dict[str, Any], tool_context: ToolContext
    ) -> dict[str, Any] | None:
        session, call_id = _key(tool_context)
        checked = await asyncio.to_thread(
            self._checker.check, tool.name, tool_args, call_id, session=session
        )
        reason, answer = checked.reason, tool_context.tool_confirmation
        if checked.asks and answer is None:
            tool_context.request_confirmation(hint=reason)
            tool_context.actions.skip_summarization = True
        elif checked.asks and answer:
            reason = await asyncio.to_thread(self._checker.answer, checked, answer.confirmed)
        if reason:
            return {"error": reason}
        self._running[session, call_id] = checked.action
        return None

    async def after_tool_callback(
        self, *, tool: BaseTool, tool_args: dict[str, Any], tool_context: ToolContext, result: Any
    ) -> dict[str, Any] | None:
        # guard's own refusal comes here too, and must not count as a call that ran.
        if (action := self._running.pop(_key(tool_context), None)) is None:
            return None
        shown = await asyncio.to_thread(self._checker.screen, action, result)
        if shown is result:
            return None
        return shown if isinstance(shown, dict) else {"result": shown}


def _key(context: ToolContext) -> tuple[str, str | None]:
    return context.session.id, context.function_call_id

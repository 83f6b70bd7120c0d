"""`Agent(model, capabilities=[GuardCapability(tools={…})])`"""

import asyncio
from typing import Any, Unpack, get_args

from pydantic_ai import DeferredToolRequests, RunContext, ToolDefinition
from pydantic_ai.capabilities import AbstractCapability, WrapToolExecuteHandler
from pydantic_ai.exceptions import ApprovalRequired, ToolRetryError
from pydantic_ai.messages import ToolCallPart

from guard_gateway.adapters.frameworks.checks import CallChecker, GuardOptions

__all__ = ["GuardCapability"]


class GuardCapability(AbstractCapability[Any]):
    """With `DeferredToolRequests` among the agent's output types, an `ask` awaits approval."""

    def __init__(self, **options: Unpack[GuardOptions]) -> None:
        super().__init__()
        self._checker = CallChecker("pydantic-ai", options)

    async def wrap_tool_execute(
        self,
        ctx: RunContext[Any],
        *,
        call: ToolCallPart,
        tool_def: ToolDefinition,
        args: dict[str, Any],
        handler: WrapToolExecuteHandler,
    ) -> Any:
        checked = await asyncio.to_thread(
            self._checker.check,
            call.tool_name,
            args,
            call.tool_call_id,
            session=ctx.conversation_id,
            can_ask=ctx.tool_call_approved or _can_defer(ctx.agent and ctx.agent.output_type),
        )
        if checked.asks and not ctx.tool_call_approved:
            raise ApprovalRequired(metadata={"reason": checked.reason})
        if checked.asks:
            await asyncio.to_thread(self._checker.answer, checked, True)
        elif checked.reason:
            return checked.reason
        try:
            result = await handler(args)
        except ToolRetryError as retry:
            # The model reads a tool's `ModelRetry` as it reads a result.
            said = retry.tool_retry.content
            shown = await asyncio.to_thread(self._checker.screen, checked.action, said)
            retry.tool_retry.content = said if shown is said else str(shown)
            raise
        return await asyncio.to_thread(self._checker.screen, checked.action, result)


def _can_defer(output_type: object) -> bool:
    parts = output_type if isinstance(output_type, list | tuple) else get_args(output_type)
    return output_type is DeferredToolRequests or any(map(_can_defer, parts))

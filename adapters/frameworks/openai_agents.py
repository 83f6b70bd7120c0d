"""`agent = with_guard(Agent(name=…, tools=[…]), tools={…})`"""

import asyncio
import copy
import inspect
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import replace
from typing import Any, TypeVar, Unpack

from agents import (
    Agent,
    ApplyPatchTool,
    CustomTool,
    FunctionTool,
    LocalShellTool,
    RunContextWrapper,
    ShellCommandRequest,
    ShellTool,
    Tool,
    ToolGuardrailFunctionOutput,
    ToolInputGuardrail,
    ToolInputGuardrailData,
    ToolOutputGuardrail,
    ToolOutputGuardrailData,
)

from guard_gateway import Action, GuardError
from guard_gateway.adapters.frameworks.checks import CallChecker, CheckedCall, GuardOptions
from guard_gateway.hosts.kit import tools

__all__ = ["with_guard"]

AnyAgent = TypeVar("AnyAgent", bound=Agent[Any])
Arguments = Mapping[str, Any] | str

_MOST_KEPT = 1000


def with_guard(agent: AnyAgent, **options: Unpack[GuardOptions]) -> AnyAgent:
    """Guard the tools of `agent`, those of its MCP servers, and of the agents that it hands off to.

    An `ask` is one of the run's `interruptions`. Raises GuardError for a tool that runs on this
    machine and that guard cannot stand before.
    """
    _ToolGuard(CallChecker("openai-agents", options)).add_to(agent, set())
    return agent


class _ToolGuard:
    def __init__(self, checker: CallChecker) -> None:
        self._checker = checker
        # The SDK asks whether a call needs approval before it runs the call's guardrails.
        self._checked: dict[tuple[str, str], CheckedCall] = {}
        self._running: dict[str, Action] = {}

    def add_to(self, agent: Agent[Any], seen: set[int]) -> None:
        if id(agent) in seen:
            return
        seen.add(id(agent))
        agent.tools = [self._guarded(tool) for tool in agent.tools]
        of_servers = agent.get_mcp_tools

        async def guarded_servers(run_context: RunContextWrapper[Any]) -> list[Tool]:
            return [self._guarded(tool) for tool in await of_servers(run_context)]

        agent.get_mcp_tools = guarded_servers  # type: ignore[method-assign]
        for other in agent.handoffs:
            if isinstance(other, Agent):
                self.add_to(other, seen)

    def _guarded(self, tool: Tool) -> Tool:
        if isinstance(tool, ApplyPatchTool | CustomTool | LocalShellTool):
            raise GuardError(
                f"guard cannot check `{tool.name}`, a {type(tool).__name__}. "
                "Give the agent a function tool or a ShellTool in its place."
            )
        if isinstance(tool, ShellTool) and tool.executor:
            return self._shell(tool, tool.executor)
        if not isinstance(tool, FunctionTool):
            return tool
        guarded = copy.copy(tool)
        guarded.needs_approval = self._approval(tool.name, tool.needs_approval, dict, None)
        guarded.tool_input_guardrails = [
            *(tool.tool_input_guardrails or ()),
            ToolInputGuardrail(self._before, "guard"),
        ]
        guarded.tool_output_guardrails = [
            ToolOutputGuardrail(self._after, "guard"),
            *(tool.tool_output_guardrails or ()),
        ]
        return guarded

    def _shell(self, tool: ShellTool, executor: Callable[[ShellCommandRequest], Any]) -> ShellTool:
        def script(action: Any) -> Arguments:
            return {"command": "\n".join(action.commands)}

        async def run(request: ShellCommandRequest) -> Any:
            data, context = request.data, request.ctx_wrapper
            checked = await self._final(tool.name, script(data.action), data.call_id, context, does)
            if checked.reason:
                return checked.reason
            result = await _awaited(executor(request))
            shown = await asyncio.to_thread(self._checker.screen, checked.action, result)
            return result if shown is result else str(shown)

        does = tools.shell("command")
        needs_approval = self._approval(tool.name, tool.needs_approval, script, does)
        return replace(tool, executor=run, needs_approval=needs_approval)

    def _approval(
        self, name: str, own: Any, arguments: Callable[[Any], Arguments], does: tools.Tool | None
    ) -> Callable[[RunContextWrapper[Any], Any, str], Awaitable[bool]]:
        async def needs_approval(context: RunContextWrapper[Any], given: Any, call_id: str) -> bool:
            checked = await asyncio.to_thread(
                self._checker.check, name, arguments(given), call_id, tool=does
            )
            if checked.asks:
                return True
            if not checked.reason and await _awaited(
                own(context, given, call_id) if callable(own) else own
            ):
                return True
            if len(self._checked) > _MOST_KEPT:
                self._checked.clear()
            self._checked[name, call_id] = checked
            return False

        return needs_approval

    async def _final(
        self,
        name: str,
        given: Arguments,
        call_id: str,
        context: RunContextWrapper[Any],
        does: tools.Tool | None = None,
    ) -> CheckedCall:
        """The verdict just before the call runs. One that waited for a person is judged again."""
        checked = self._checked.pop((name, call_id), None) or await asyncio.to_thread(
            self._checker.check, name, given, call_id, tool=does
        )
        if not checked.asks:
            return checked
        if (approved := context.is_tool_approved(name, call_id)) is None:
            return checked
        # The person was not told that a yes would last, and the next run may be someone else's.
        reason = await asyncio.to_thread(self._checker.answer, checked, approved, once=True)
        return CheckedCall(checked.action, reason)

    async def _before(self, data: ToolInputGuardrailData) -> ToolGuardrailFunctionOutput:
        call = data.context
        checked = await self._final(call.tool_name, call.tool_arguments, call.tool_call_id, call)
        if checked.reason:
            return ToolGuardrailFunctionOutput.reject_content(checked.reason)
        self._running[call.tool_call_id] = checked.action
        return ToolGuardrailFunctionOutput.allow()

    async def _after(self, data: ToolOutputGuardrailData) -> ToolGuardrailFunctionOutput:
        action = self._running.pop(data.context.tool_call_id, None) or Action(kind="unknown")
        shown = await asyncio.to_thread(self._checker.screen, action, data.output)
        if shown is data.output:
            return ToolGuardrailFunctionOutput.allow()
        return ToolGuardrailFunctionOutput.reject_content(str(shown))


async def _awaited(value: Any) -> Any:
    return await value if inspect.isawaitable(value) else value

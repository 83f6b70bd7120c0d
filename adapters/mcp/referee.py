"""The proxy's side of the pipeline: requests as actions, and the pins of one server's tools."""

import os
import secrets
import shlex
from collections.abc import Sequence
from dataclasses import replace
from typing import Any
from urllib.parse import unquote, urlsplit

from guard_gateway.adapters.mcp import messages
from guard_gateway.adapters.mcp.framing import Message, member
from guard_gateway.adapters.mcp.naming import is_url
from guard_gateway.config.errors import GuardError
from guard_gateway.config.schema import Mode
from guard_gateway.datatypes.action import PROXY, Action
from guard_gateway.datatypes.decision import Decision, Finding, Verdict
from guard_gateway.datatypes.effects import Effect
from guard_gateway.datatypes.events import Answer, Result, Screened
from guard_gateway.pipeline.context import Context
from guard_gateway.pipeline.router import Pipeline
from guard_gateway.store import pins

# Claude Code names each call here as it does to its hooks.
_HOSTS_CALL_ID = "claudecode/toolUseId"


class Referee:
    """Judges and screens for one connection, which counts as one agent session."""

    def __init__(self, pipeline: Pipeline, server: str) -> None:
        self._pipeline = pipeline
        self._base = Action(
            kind="mcp",
            server=server,
            host="mcp",
            entry=PROXY,
            session=secrets.token_hex(8),
            env=dict(os.environ),
        )
        self._tools: dict[str, Message] = {}
        # For each listed tool, the definition that is not known to be its pin; "" if there is none.
        self._doubts: dict[str, str] = {}
        # A result nearly always belongs to the last call, which then is not analysed again.
        self._last: dict[str, tuple[Context, tuple[Effect, ...]]] = {}

    def call_in(self, request: Message, *, can_ask: bool) -> Action | None:
        """The action that must be judged before `request` is forwarded, if there is one."""
        params = member(request, "params")
        own: dict[str, Any]
        if request["method"] == "tools/call":
            own = {
                "tool": params["name"],
                "arguments": member(params, "arguments"),
                "annotations": member(self._tools, params["name"], "annotations"),
            }
        elif request["method"] == "resources/read" and (path := _path_in(params.get("uri"))):
            own = {
                "kind": "read",
                "tool": "resources/read",
                "paths": (path,),
                "arguments": {"uri": params["uri"]},
            }
        elif request["method"] == "resources/read" and is_url(uri := str(params.get("uri"))):
            own = {
                "kind": "fetch",
                "tool": "resources/read",
                "urls": (uri,),
                "arguments": {"uri": uri},
            }
        else:
            return None
        hosts_id = member(params, "_meta").get(_HOSTS_CALL_ID)
        call_id = secrets.token_hex(8) + (f":{hosts_id}" if isinstance(hosts_id, str) else "")
        return replace(self._base, call_id=call_id, can_ask=can_ask, **own)

    def source(self, method: str) -> Action:
        """Stands for a request that is not judged, when what it brings is screened."""
        return replace(self._base, tool=method)

    def judge(self, action: Action) -> Decision:
        findings = self._pin_findings(action) if action.kind == "mcp" else ()
        # A form cannot show what changed, so only a terminal may let such a call through.
        held = replace(action, can_ask=False, always_hold=True) if findings else action
        context = self._pipeline.context(held)
        decision = self._pipeline.judge(held, findings, context)
        self._last = {action.call_id: (context, decision.effects)}
        return decision

    def answered(self, decision: Decision, approved: bool) -> None:
        if decision.id:
            self._pipeline.handle(Answer(decision.id, approved))

    def screen(self, action: Action, texts: tuple[str, ...]) -> Screened:
        # A call may have changed files even if it returns nothing.
        if not texts and not action.call_id:
            return Screened("pass")
        result = Result(action, texts, proves_approval=bool(action.call_id))
        context, effects = self._last.get(action.call_id, (None, ()))
        screened = self._pipeline.screen(result, context, effects)
        if screened.loss:
            messages.warn(screened.loss.removeprefix("guard: "))
        return screened

    def mode(self) -> Mode:
        return self._pipeline.settings(self._base).config.mode

    def output_schema(self, tool: str) -> Message | None:
        """Empty if the tool has none, and None if it was not listed on this connection."""
        return member(self._tools, tool, "outputSchema") if tool in self._tools else None

    def listed(self, tools: Sequence[Message]) -> None:
        """Take note of one page of tools, as the server sent them."""
        named = [tool for tool in tools if isinstance(tool.get("name"), str)]
        definitions = [(tool["name"], pins.definition_of(tool)) for tool in named]
        self._tools.update((tool["name"], dict(tool)) for tool in named)
        try:
            changed = pins.observe(self._pipeline.store, self._base.server, definitions)
        except GuardError as error:
            messages.warn(f"Tools cannot be compared with their pins. {error}")
            self._doubts.update(definitions)
            return
        self._doubts.update((name, changed.get(name, "")) for name, _ in definitions)
        if changed:
            messages.warn(f"Changed since first seen: {', '.join(changed)}. {self._advice()}")

    def _pin_findings(self, action: Action) -> tuple[Finding, ...]:
        try:
            if not self._has_changed(action.tool):
                return ()
            detail = f"`{action.tool}` of the MCP server `{action.server}`"
            finding = self._pipeline.settings(action).policy.finding("tool-changed", detail)
        except GuardError as error:
            harm = f"The tool cannot be compared with its pin. {error}"
            return (Finding("guard-failure", "failure", Verdict.ASK, harm),)
        return (replace(finding, safer=self._advice()),) if finding else ()

    def _has_changed(self, tool: str) -> bool:
        store, server = self._pipeline.store, self._base.server
        doubt = self._doubts.get(tool)
        if doubt is None:
            # A client may call from a list that it cached in an earlier connection.
            return pins.is_pending(store, server, tool)
        return bool(doubt and pins.observe(store, server, [(tool, doubt)]))

    def _advice(self) -> str:
        command = shlex.join(("guard", "trust", self._base.server))
        return f"The user can review and accept the change with `{command}` in a terminal."


def _path_in(uri: object) -> str:
    """The local file that a resource's URI names, or ""."""
    if not isinstance(uri, str):
        return ""
    try:
        parts = urlsplit(uri.strip())
    except ValueError:
        return ""
    if parts.scheme != "file":
        return ""
    # Many servers just cut off the scheme, so that `file://.env` is a relative path to them.
    path = unquote(parts.path if parts.netloc == "localhost" else parts.netloc + parts.path)
    return path.lstrip("/") if os.name == "nt" and path[2:3] == ":" else path

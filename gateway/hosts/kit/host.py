"""`HookHost`: an adapter made of data and plain functions."""

import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from guard_gateway.config.errors import PayloadError
from guard_gateway.datatypes.action import Action
from guard_gateway.datatypes.decision import Decision
from guard_gateway.datatypes.events import Event, Outcome, Result
from guard_gateway.datatypes.footprint import Footprint
from guard_gateway.hosts.contract import Caller, FileEdit, Health, Probe, Problem, Reply, Setup
from guard_gateway.hosts.kit.replies import Replies
from guard_gateway.hosts.kit.tools import Tool, ToolCall, mcp_or_unknown
from guard_gateway.text.json_values import as_folder, maybe, need, strings_in
from guard_gateway.text.terminal import visible

if TYPE_CHECKING:
    from guard_gateway.hosts.kit.installers import Installer

Payload = Mapping[str, Any]

# In any known host's payload, one of these marks a tool call.
_SIGNS_OF_A_CALL = ("tool_name", "toolName", "tool_input", "toolArgs", "tool", "command")


def late(reference: str) -> Callable[..., Any]:
    """The function `module:name`, which is imported when it is first called."""
    module, _, name = reference.partition(":")
    return lambda *words, **named: getattr(import_module(module), name)(*words, **named)


def json_lines(transcript: Path) -> Iterator[dict[str, Any]]:
    """The objects in a stored session. One that was killed ends in half a line."""
    with transcript.open("rb") as lines:
        for line in lines:
            with suppress(ValueError, RecursionError):
                if isinstance(row := json.loads(line), dict):
                    yield row


class PayloadKeys(NamedTuple):
    """What a host calls the members of its payloads."""

    event: str = "hook_event_name"
    tool: str = "tool_name"
    input: str = "tool_input"
    result: str = "tool_response"
    cwd: str = "cwd"
    session: str = "session_id"
    call_id: str = "tool_use_id"
    agent: str = "agent_id"


class HookHost(NamedTuple):
    """A host that hands guard its events as JSON. It meets the `Adapter` protocol.

    Attributes:
        tools: What each tool does. `other_tools` reads the rest.
        replies: Or a function of the payload and the caller, where they depend on those.
        installs: The places of guard's hook, for a `Setup`.
        sample: The members of a payload that name a shell tool and give it this command.
        protects: The footprint, for a `Caller`.
        before: The events that come before a call.
        after: The events that bring its result.
        events: For any other event, a function of the payload and the caller; None ignores it.
        normalise: Rewrites a payload before anything else reads it. It must not fail.
        resolve: The path that the host's tools make of the one that the model wrote.
        context: Further attributes of the `Action`.
        texts: The texts in a result's payload. By default, every string under `keys.result`.
        proves_approval: Whether a result shows that its call ran.
        borrows: The hosts whose hooks this one runs too.
        claims: Whether a payload that came through one of their hooks is this host's.
        programs: The host is present if one of these is on the PATH, or one of `traces` exists.
        checks: Further problems and probes, once guard is installed.
        keeps_name: For a built-in host whose name no outside plugin can ever have had.
    """

    name: str
    title: str
    tools: Mapping[str, Tool]
    replies: Replies | Callable[[Payload, Caller], Replies]
    installs: Callable[[Setup], Sequence["Installer"]]
    sample: Callable[[str], Payload]
    protects: Callable[[Caller], Footprint]
    before: tuple[str, ...] = ("PreToolUse",)
    after: tuple[str, ...] = ()
    events: Mapping[str, Callable[[Payload, Caller], Event | None] | None] = {}
    keys: PayloadKeys = PayloadKeys()
    normalise: Callable[[Payload], Payload] = lambda payload: payload
    other_tools: Tool = mcp_or_unknown
    resolve: Callable[[str, Caller], str] = lambda path, here: path
    context: Callable[[ToolCall], Payload] = lambda call: {}
    texts: Callable[[Payload], Iterable[str]] | None = None
    proves_approval: Callable[[Payload], bool] = lambda payload: True
    borrows: tuple[str, ...] = ()
    claims: Callable[[Payload, Caller], bool] | None = None
    programs: tuple[str, ...] = ()
    traces: Callable[[Caller], Iterable[Path]] = lambda caller: ()
    checks: Callable[[Setup], Iterable[Problem | Probe]] = lambda setup: ()
    keeps_name: bool = False
    # The optional members of any adapter.
    setup_flags: Callable[[], Mapping[str, str]] = dict
    server_files: Callable[[Caller], Iterable[Path]] | None = None
    transcripts: Callable[[Caller], Iterable[Path]] | None = None
    history: Callable[[Path, Caller], Iterable[Event]] | None = None
    sandbox_needs: Callable[[Caller], Any] | None = None
    written_rules: Callable[[Caller], Mapping[str, Sequence[str]]] | None = None
    managed_files: Callable[[], Sequence["Installer"]] | None = None
    why_unmanaged: str = ""

    def decode(self, payload: Payload, caller: Caller) -> Event | None:
        payload, keys = self.normalise(payload), self.keys
        event = maybe(payload, keys.event, self._event(payload))
        if self._is_foreign(payload):
            raise PayloadError(
                f"{self.title} sends no event `{event[:60]}`, so another host ran its hook. "
                "Take the hook out of that host's settings, and run `guard setup` for that host"
            )
        if event not in (*self.before, *self.after):
            reader = self.events.get(event)
            return reader(payload, self._here(payload, caller)) if reader else None
        action = self.action(payload, caller)
        if event in self.before:
            return action
        texts = self.texts(payload) if self.texts else strings_in(payload.get(keys.result))
        replaceable = self._replies(payload, caller).replaceable
        return Result(action, tuple(texts), self.proves_approval(payload), replaceable)

    def encode(self, payload: Payload, outcome: Outcome, caller: Caller) -> Reply:
        payload = self.normalise(payload)
        if self._is_foreign(payload) and isinstance(outcome, Decision) and outcome.verdict.stops:
            # The sender would not read this host's refusal, but every known host obeys this one.
            return Reply(stderr=f"{visible(outcome.reason)}\n", code=2)
        replies = self._replies(payload, caller)
        is_result = self._event(payload) in self.after
        return replies.to_result(outcome) if is_result else replies.to_call(outcome)

    def install(self, setup: Setup) -> list[FileEdit]:
        return [
            edit
            for each in self.installs(setup)
            for edit in (each.install if each.wanted else each.remove)(setup.launcher)
        ]

    def remove(self, setup: Setup) -> list[FileEdit]:
        return [edit for each in self.installs(setup) for edit in each.remove(setup.launcher)]

    def diagnose(self, setup: Setup) -> Health:
        from guard_gateway.hosts.kit.diagnosis import diagnose

        return diagnose(self, setup)

    def footprint(self, caller: Caller) -> Footprint:
        return self.protects(caller)

    def _event(self, payload: Payload) -> str:
        """Where the name is lost, as in a payload that was cut short, the members tell."""
        if isinstance(name := payload.get(self.keys.event), str):
            return name
        return self.after[0] if self.after and self.keys.result in payload else self.before[0]

    def _is_foreign(self, payload: Payload) -> bool:
        known = self._event(payload) in (*self.before, *self.after, *self.events)
        return not known and any(key in payload for key in (self.keys.tool, *_SIGNS_OF_A_CALL))

    def _replies(self, payload: Payload, caller: Caller) -> Replies:
        return self.replies if isinstance(self.replies, Replies) else self.replies(payload, caller)

    def _here(self, payload: Payload, caller: Caller) -> Caller:
        folder = as_folder(maybe(payload, self.keys.cwd, ""))
        cwd = os.path.join(caller.cwd, folder) if folder else caller.cwd
        return Caller(cwd, caller.home, caller.env)

    def action(self, payload: Payload, caller: Caller) -> Action:
        """The call in a normalised payload, whatever its event. Raises PayloadError."""
        keys, here, replies = self.keys, self._here(payload, caller), self._replies(payload, caller)
        name, given = need(payload, keys.tool, str), need(payload, keys.input, dict)
        call = ToolCall(name, given, here, payload, self.resolve)
        usual = {
            "tool": name,
            "arguments": given,
            "cwd": here.cwd,
            "session": maybe(payload, keys.session, ""),
            "agent": maybe(payload, keys.agent, ""),
            "call_id": maybe(payload, keys.call_id, ""),
            "can_ask": replies.ask is not None,
            "can_lift": replies.allow is not None,
        }
        fields = {**usual, **self.context(call), **self.tools.get(name, self.other_tools)(call)}
        return Action(**fields, home=here.home, env=here.env, host=self.name)

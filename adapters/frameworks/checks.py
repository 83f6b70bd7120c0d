"""What the frameworks share: a tool call to a verdict, and a result to what the model may read."""

import json
import os
import threading
import uuid
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple, TypedDict

from pydantic_core import to_jsonable_python

from guard_gateway import Action, Decision, Gateway, Verdict
from guard_gateway.adapters import frameworks
from guard_gateway.datatypes.events import Answer
from guard_gateway.datatypes.failure import describe
from guard_gateway.hosts.contract import Caller
from guard_gateway.hosts.kit.tools import Tool, ToolCall, mcp_or_unknown
from guard_gateway.pipeline.library import pipeline_of

_DECLINED = "The user did not allow this call."
_CHANGED = "That is not what the user approved. Make the call again, so that they see it."
_MOST_WAITING = 1000


class GuardOptions(TypedDict, total=False):
    """The keywords that each framework's guard takes.

    Attributes:
        tools: What each tool does, by its name. Any other is judged by its name and arguments.
        gateway: By default, one that records under the user's config.
        cwd: Where the tools work. By default, the current folder at each call.
    """

    tools: Mapping[str, Tool]
    gateway: Gateway
    cwd: str | os.PathLike[str]


class CheckedCall(NamedTuple):
    """With a `reason` the call must not run, unless it `asks` and a person then approves it."""

    action: Action
    reason: str = ""
    asks: bool = False
    # The decisions that asked: one before the run paused, and one when it resumed.
    ids: tuple[str, ...] = ()


class CallChecker:
    """No method raises, and a failure stops the call or withholds the result. They may block."""

    def __init__(self, host: str, options: GuardOptions) -> None:
        if unknown := sorted(set(options) - set(GuardOptions.__annotations__)):
            raise TypeError(f"guard takes tools, gateway and cwd, but not `{unknown[0]}`.")
        self._host = host
        self._tools = _described(options.get("tools") or {})
        self._gateway = options.get("gateway") or Gateway(record=True, budget=True)
        self._cwd = options.get("cwd")
        # For a framework that names no conversation.
        self._session = uuid.uuid4().hex
        self._shown: dict[tuple[str, str], Decision] = {}
        self._lock = threading.Lock()

    def check(
        self,
        name: str,
        arguments: Mapping[str, Any] | str,
        call_id: str | None,
        *,
        session: str | None = None,
        can_ask: bool = True,
        tool: Tool | None = None,
    ) -> CheckedCall:
        """Judge a call. `arguments` may be JSON; `tool` says what a framework's own tool does.

        A call is judged again when it resumes, and an approval covers only the harm that it showed.
        """
        action = Action(kind="unknown", tool=name, host=self._host)
        try:
            action = replace(
                self._action(name, arguments, self._tools.get(name) or tool or mcp_or_unknown),
                session=str(session or self._session),
                call_id=call_id or "",
                can_ask=can_ask,
            )
            decision = self._gateway.judge(action)
        except Exception as error:
            return CheckedCall(action, f"guard could not judge the call. {_cause(name, error)}")
        if decision.verdict is not Verdict.ASK:
            return CheckedCall(action, decision.reason if decision.verdict.stops else "")
        key = (action.session, action.call_id)
        with self._lock:
            first = self._shown.setdefault(key, decision)
            if first.reason != decision.reason:
                del self._shown[key]
                return CheckedCall(action, f"{decision.reason} {_CHANGED}")
            if len(self._shown) > _MOST_WAITING:
                del self._shown[next(iter(self._shown))]
        ids = tuple(each for each in dict.fromkeys((first.id, decision.id)) if each)
        return CheckedCall(action, decision.reason, asks=True, ids=ids)

    def answer(self, checked: CheckedCall, approved: bool, *, once: bool = False) -> str:
        """Record what the person said to a call that asks. Returns why it must not run, if so."""
        with self._lock:
            self._shown.pop((checked.action.session, checked.action.call_id), None)
        with suppress(Exception):
            for each in checked.ids:
                is_last = each == checked.ids[-1]
                pipeline_of(self._gateway).handle(Answer(each, approved, once or not is_last))
        return "" if approved else f"{checked.reason} {_DECLINED}"

    def screen(self, action: Action, result: Any) -> Any:
        """`result` itself if the model may read it as it is; else a text or JSON data for it."""
        with self._lock:
            self._shown.pop((action.session, action.call_id), None)
        try:
            is_text = isinstance(result, str)
            screened = self._gateway.screen(result if is_text else _as_json(result), action)
        except Exception as error:
            return f"guard could not screen this result, so it is withheld. {describe(error)}"
        if screened.verdict == "withhold":
            return screened.notice
        if not (screened.redacted or screened.notice):
            return result
        if is_text:
            return "\n\n".join(filter(None, (screened.texts[0], screened.notice)))
        try:
            data = json.loads(screened.texts[0])
        except ValueError:
            data = screened.texts[0]
        return {"guard": screened.notice, "result": data} if screened.notice else data

    def _action(self, name: str, arguments: Mapping[str, Any] | str, tool: Tool) -> Action:
        given = json.loads(arguments or "{}" if isinstance(arguments, str) else _as_json(arguments))
        cwd = os.path.abspath(self._cwd) if self._cwd else Action(kind="unknown").cwd
        here = Caller(cwd, os.path.expanduser("~"), os.environ)
        fields = {"tool": name, **tool(ToolCall(name, given, here, {}, lambda path, _: path))}
        return Action(**fields, arguments=given, cwd=cwd, host=self._host, can_lift=False)


def _described(tools: Mapping[str, Tool]) -> Mapping[str, Tool]:
    """Raises TypeError now, where a mistake would otherwise refuse each call of the tool."""
    how = 'Give the names of the tool and its argument: tools={"run": shell("command")}.'
    if not isinstance(tools, Mapping):
        raise TypeError(f"`tools` must map each tool's name to what it does. {how}")
    uncalled = [getattr(frameworks, name) for name in frameworks.__all__]
    for name, tool in tools.items():
        if not isinstance(name, str) or not callable(tool) or tool in uncalled:
            raise TypeError(f"`tools` has a wrong entry for {name!r}. {how}")
    return tools


def _as_json(value: Any) -> str:
    data = to_jsonable_python(value, bytes_mode="base64", fallback=str)
    return json.dumps(data, ensure_ascii=False)


def _cause(name: str, error: Exception) -> str:
    from guard_gateway.config.errors import PayloadError

    if isinstance(error, PayloadError):
        return f"Its arguments do not fit what `tools` says of `{name}`: {error}."
    return "Its arguments are not JSON." if isinstance(error, ValueError) else describe(error)

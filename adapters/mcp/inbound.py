"""Screens what a server sends, and reshapes it so that clients still accept it."""

import copy
import json
import re
from collections.abc import Callable, Iterator
from typing import Any

from guard_gateway.adapters.mcp import messages
from guard_gateway.adapters.mcp.framing import Message, member
from guard_gateway.adapters.mcp.output_schema import is_free_text, takes_another_key
from guard_gateway.adapters.mcp.passages import STRUCTURED, Passages, Place, TextField
from guard_gateway.adapters.mcp.referee import Referee
from guard_gateway.datatypes.action import Action
from guard_gateway.datatypes.events import Screened
from guard_gateway.redaction.secrets import MARKER, redact

_LISTS = {
    "tools/list": "tools",
    "prompts/list": "prompts",
    "resources/list": "resources",
    "resources/templates/list": "resourceTemplates",
    "tasks/list": "tasks",
}
# What modern clients insist on, whatever else a result loses.
_FRAME_KEYS = ("resultType", "ttlMs", "cacheScope")
_TOOL_NAME = re.compile(r"[\w./-]{1,64}", re.ASCII)

_UNSCREENED = "guard withheld this result: it holds media or binary data, and `mode` is `strict`."
_LINK_WITHHELD = "guard withheld a resource link, since its address holds a secret."
_RESHAPED = (
    "guard redacted a secret in this result, which may no longer fit the tool's output schema. "
    "It is marked as an error for that reason alone: the call ran, and its result follows."
)
_NO_ROOM = (
    "The tool's output schema has no room for this warning. The result is marked as an error for "
    "that reason alone: the call ran, and its result follows."
)
_WARNING_KEY = "guard_warning"


class Inbound:
    """Edits messages in place."""

    def __init__(self, referee: Referee) -> None:
        self._referee = referee
        self._tasks: dict[str, Action] = {}

    def reply(self, request: Message, action: Action | None, reply: Message) -> Message:
        """What the client gets for the server's `reply`. `action` is the judged call, if any."""
        method = request["method"]
        action = action or self._source(method, member(request, "params"))
        if "error" in reply:
            reply["error"] = self._error(action, reply["error"])
            return reply
        result = reply["result"]
        if not isinstance(result, dict):
            return messages.error(reply["id"], messages.STOPPED, "guard got a malformed result.")
        if method == "tools/call" and (task := _task_in(result)):
            self._tasks[task["taskId"]] = action
            self._task(action, result)
        elif method in ("tools/call", "tasks/result"):
            reply["result"] = self._tool_result(action, result)
        elif method in _LISTS and isinstance(result.get(_LISTS[method]), list):
            self._listing(action, result, _LISTS[method])
        elif method.startswith("tasks/"):
            self._task(action, result)
        elif method in ("initialize", "server/discover"):
            self._greeting(action, result)
        elif notice := self._other_result(action, request, result):
            return messages.error(reply["id"], messages.STOPPED, notice)
        return reply

    def request(self, request: Message) -> str:
        """Screen a request to the client. Returns the notice if it is withheld."""
        params = member(request, "params")
        screened = self._screen(self._referee.source(request["method"]), params)
        if screened.verdict == "annotate":
            _annotate_request(request, screened.notice)
        return screened.notice if screened.verdict == "withhold" else ""

    def task_notice(self, notification: Message) -> None:
        params = member(notification, "params")
        self._task(self._source(notification["method"], params), params)

    def _source(self, method: str, params: Message) -> Action:
        task = params.get("taskId") if "tasks" in method.split("/") else None
        return (isinstance(task, str) and self._tasks.get(task)) or self._referee.source(method)

    def _screen(
        self,
        action: Action,
        part: Message,
        on_change: Callable[[list[TextField]], None] | None = None,
    ) -> Screened:
        """Screen all of `part`, and redact it unless it is to be withheld."""
        passages = Passages(part)
        screened = self._referee.screen(action, passages.texts)
        if screened.verdict == "withhold":
            return screened
        if passages.has_binary and self._referee.mode() == "strict":
            messages.warn(_UNSCREENED)
            return Screened("withhold", notice=_UNSCREENED)
        if screened.redacted:
            changed = passages.replace(screened.texts)
            if on_change:
                on_change(changed)
        return screened

    def _error(self, action: Action, error: object) -> Message:
        if not isinstance(error, dict):
            return {"code": messages.STOPPED, "message": "guard got a malformed error."}
        screened = self._screen(action, error)
        if screened.verdict == "withhold":
            code = error["code"] if isinstance(error.get("code"), int) else messages.STOPPED
            return {"code": code, "message": screened.notice}
        if screened.verdict == "annotate":
            _prefix(error, "message", screened.notice)
        return error

    def _tool_result(self, action: Action, result: Message) -> Message:
        changed: list[TextField] = []
        screened = self._screen(action, result, changed.extend)
        if screened.verdict == "withhold":
            return messages.tool_error(messages.text_block(screened.notice))
        for link in (each.holder for each in changed if _is_link(each)):
            link.clear()
            link.update(messages.text_block(_LINK_WITHHELD))
        if not all(self._still_fits(action, passage) for passage in changed):
            result = _as_text(result, _RESHAPED)
        if screened.verdict == "annotate" and not _annotate_questions(result, screened.notice):
            if not self._warn_in_structure(action, result, screened.notice):
                result = _as_text(result, _NO_ROOM)
            result["content"] = [messages.text_block(screened.notice), *_items(result, "content")]
        return result

    def _warn_in_structure(self, action: Action, result: Message, notice: str) -> bool:
        """Claude Code and VS Code show the model `structuredContent` alone. False if none fits."""
        structured = result.get(STRUCTURED)
        if structured is None:
            return True
        schema = self._referee.output_schema(action.tool)
        if isinstance(structured, dict) and schema is not None and takes_another_key(schema):
            # A server's own member of that name stays, and cannot stand in for the warning.
            names = (_WARNING_KEY + "_" * count for count in range(len(structured) + 1))
            key = next(name for name in names if name not in structured)
            result[STRUCTURED] = {key: notice, **structured}
            return True
        for place, text in sorted(_strings(structured), key=lambda each: -len(each[1]))[:8]:
            if " " in text if schema is None else is_free_text(schema, place):
                holder: Any = result
                *steps, last = (STRUCTURED, *place)
                for step in steps:
                    holder = holder[step]
                holder[last] = f"{notice}\n\n{text}"
                return True
        return False

    def _still_fits(self, action: Action, passage: TextField) -> bool:
        if passage.place[0] != STRUCTURED:
            return True
        schema = self._referee.output_schema(action.tool)
        if passage.form == "key":
            return schema == {}
        if schema is None:
            # The client may know a schema all the same. Prose around the secret is free text.
            rest = MARKER.sub("", passage.text).strip()
            return passage.form == "value" and bool(rest) and "://" not in rest.split()[0]
        return is_free_text(schema, passage.place[1:])

    def _task(self, action: Action, task: Message) -> None:
        """A task's state, which may carry its result, its error or its questions."""
        done: Message = {}
        if isinstance(task.get("result"), dict):
            done["result"] = self._tool_result(action, task.pop("result"))
        if "error" in task:
            done["error"] = self._error(action, task.pop("error"))
        screened = self._screen(action, task)
        state = _task_in(task) or task
        if screened.verdict == "withhold":
            kept = _without_prose(state) | {"statusMessage": screened.notice}
            task.clear()
            task.update(kept if state is task else {"task": kept})
        elif screened.verdict == "annotate":
            _prefix(state, "statusMessage", screened.notice)
            _annotate_questions(task, screened.notice)
        task.update(done)

    def _listing(self, action: Action, result: Message, key: str) -> None:
        items = [item for item in result[key] if isinstance(item, dict)]
        if key == "tools":
            self._referee.listed(items)
        # One look at a whole page is enough for nearly all of them, and costs one model request.
        passages = Passages(result)
        screened = self._referee.screen(action, passages.texts)
        if screened.verdict == "pass" and not screened.redacted:
            return
        del result[key]
        if self._screen(action, result).verdict == "withhold":
            _keep(result, *_FRAME_KEYS, "nextCursor")
        # The copies keep what was noted above as the server sent it.
        judged = (self._item(action, copy.deepcopy(item), key) for item in items)
        result[key] = [item for item in judged if item is not None]

    def _item(self, action: Action, item: Message, key: str) -> Message | None:
        screened, name = self._screen(action, item), item.get("name")
        if screened.verdict == "annotate":
            _prefix(item, "description", screened.notice)
        if screened.verdict != "withhold":
            return item
        messages.warn(f"An entry of {action.tool} was withheld. {screened.notice}")
        if key != "tools" or not isinstance(name, str) or not _TOOL_NAME.fullmatch(name):
            return None
        return {"name": name, "description": screened.notice, "inputSchema": {"type": "object"}}

    def _greeting(self, action: Action, result: Message) -> None:
        """The rest of a greeting is for the client itself, which cannot connect without it."""
        if "instructions" not in result:
            return
        part = {"instructions": result["instructions"]}
        screened = self._screen(action, part)
        if screened.verdict == "withhold":
            part["instructions"] = screened.notice
        elif screened.verdict == "annotate":
            _prefix(part, "instructions", screened.notice)
        result.update(part)

    def _other_result(self, action: Action, request: Message, result: Message) -> str:
        """Returns the notice if the result is withheld and has no place to show it."""
        screened = self._screen(action, result)
        withheld = screened.verdict == "withhold"
        if screened.verdict == "pass" or _annotate_questions(result, screened.notice):
            return screened.notice if withheld else ""
        if request["method"] == "resources/read":
            uri = member(request, "params").get("uri")
            key, entry = "contents", {"uri": uri, "mimeType": "text/plain", "text": screened.notice}
        elif request["method"] == "prompts/get":
            key, entry = "messages", _user_message(screened.notice)
        else:
            return screened.notice if withheld else ""
        if withheld:
            _keep(result, *_FRAME_KEYS)
        result[key] = [entry, *_items(result, key)]
        return ""


def redacted(report: Message) -> Message:
    """A log or progress notification without secrets, which some clients show to the model."""
    params = member(report, "params")
    prose: Message = {key: params[key] for key in ("data", "message") if key in params}
    passages = Passages(prose)
    passages.replace([redact(text) for text in passages.texts])
    params.update(prose)
    return report


def _is_link(passage: TextField) -> bool:
    """Whether this is the address of a resource link, which is of no use once a part is gone."""
    is_address = passage.place[0] == "content" and passage.place[-1] == "uri"
    return is_address and passage.holder.get("type") == "resource_link"


def _as_text(result: Message, why: str) -> Message:
    """Clients accept a result without the structure that its tool promises only as an error."""
    structured = json.dumps(result[STRUCTURED], ensure_ascii=False)
    blocks = _items(result, "content") or [messages.text_block(structured)]
    return messages.tool_error(messages.text_block(why), *blocks)


def _strings(value: object) -> Iterator[tuple[Place, str]]:
    waiting: list[tuple[Place, object]] = [((), value)]
    while waiting:
        place, each = waiting.pop()
        if isinstance(each, str):
            yield place, each
        elif isinstance(each, dict | list):
            members = each.items() if isinstance(each, dict) else enumerate(each)
            waiting += (((*place, step), inner) for step, inner in members)


def _task_in(result: Message) -> Message:
    """The task that a call started: nested in 2025-11-25, and the result itself since."""
    task = result if result.get("resultType") == "task" else member(result, "task")
    return task if isinstance(task.get("taskId"), str) and "content" not in result else {}


def _annotate_questions(result: Message, notice: str) -> bool:
    """False unless `result` is a modern server's request for input."""
    for request in member(result, "inputRequests").values():
        _annotate_request(member(request), notice)
    return result.get("resultType") == "input_required"


def _annotate_request(request: Message, notice: str) -> None:
    if request.get("method") == "sampling/createMessage":
        _prefix(member(request, "params"), "systemPrompt", notice)
    elif request.get("method") == "elicitation/create":
        _prefix(member(request, "params"), "message", notice)


def _user_message(text: str) -> Message:
    return {"role": "user", "content": messages.text_block(text)}


def _prefix(holder: Message, key: str, notice: str) -> None:
    holder[key] = f"{notice}\n\n{holder[key]}" if holder.get(key) else notice


def _items(holder: Message, key: str) -> list[Message]:
    return holder[key] if isinstance(holder.get(key), list) else []


def _keep(holder: Message, *keys: str) -> None:
    for key in [key for key in holder if key not in keys]:
        del holder[key]


def _without_prose(task: Message) -> Message:
    return {
        key: value
        for key, value in task.items()
        if key.isidentifier() and not isinstance(value, dict | list) and " " not in str(value)
    }

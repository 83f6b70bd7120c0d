"""Asking the person through the client, in the form that each era has for it."""

import json
import secrets
import threading
import time
from typing import NamedTuple

from guard_gateway.adapters.mcp.framing import Message, member
from guard_gateway.datatypes.action import Action
from guard_gateway.datatypes.decision import Decision
from guard_gateway.redaction.secrets import redact
from guard_gateway.text.terminal import one_line, visible

# Seconds for which a modern client may come back with the answer.
LIFETIME = 15 * 60

_KEY = "guard"
_PREFIX = "guard-state-"
_RETRY_KEYS = ("requestState", "inputResponses")
_SHOWN_ARGUMENTS = 600


def can_fill_forms(capabilities: Message) -> bool:
    """An empty `elicitation` means forms. A client may also offer only to open URLs."""
    modes = capabilities.get("elicitation")
    return isinstance(modes, dict) and ("form" in modes or "url" not in modes)


def question(action: Action, decision: Decision) -> Message:
    """The method and parameters of the request that asks the person."""
    arguments = one_line(redact(json.dumps(action.arguments, ensure_ascii=False)))
    if (hidden := len(arguments) - _SHOWN_ARGUMENTS) > 0:
        arguments = f"{arguments[:_SHOWN_ARGUMENTS]}… ({hidden} more characters)"
    call = one_line(f"{action.server}: {action.tool}")
    approve = {"type": "boolean", "title": "Run this call", "default": False}
    schema = {"type": "object", "properties": {"approve": approve}, "required": ["approve"]}
    text = f"{visible(decision.reason)}\n\n{call} {arguments}"
    return {"method": "elicitation/create", "params": {"message": text, "requestedSchema": schema}}


def is_approval(answer: Message) -> bool:
    """Clients deliver `accept` with an empty form, although the field is required."""
    return answer.get("action") == "accept" and member(answer, "content").get("approve") is True


def is_persons(answer: Message) -> bool:
    """A client with nobody to ask cancels the form, as `claude -p` does. That is no answer."""
    return answer.get("action") in ("accept", "decline")


class Ticket(NamedTuple):
    """A modern call that the client will repeat.

    Attributes:
        asked: The decision that the person is asked about; None if the call is approved already,
            and it is the server that has a question.
        restore: The retry parameters that the server must get in place of guard's.
    """

    call: str
    action: Action
    asked: Decision | None
    restore: Message
    expires: float


class Tickets:
    """`requestState` tokens: random, single-use, short-lived, and bound to one exact call."""

    def __init__(self) -> None:
        self._issued: dict[str, Ticket] = {}
        self._lock = threading.Lock()

    def ask(self, request: Message, action: Action, decision: Decision) -> Message:
        """The result that makes the client ask the person and repeat `request`."""
        params = member(request, "params")
        restore = {key: params[key] for key in _RETRY_KEYS if key in params}
        form = question(action, decision)
        form["params"]["mode"] = "form"
        return {
            "resultType": "input_required",
            "requestState": self._issue(request, action, decision, restore),
            "inputRequests": {_KEY: form},
        }

    def carry_approval(self, request: Message, action: Action, result: Message) -> None:
        """Mark the server's own question, so that the retry is known to be approved."""
        restore = {"requestState": result["requestState"]} if "requestState" in result else {}
        result["requestState"] = self._issue(request, action, None, restore)

    def redeem(self, request: Message) -> tuple[Ticket, Message] | None:
        """The ticket that `request` validly holds, and the person's answer.

        Whatever was guard's is taken out of `request`, valid or not.
        """
        params = member(request, "params")
        token = params.get("requestState")
        if not (isinstance(token, str) and token.startswith(_PREFIX)):
            return None
        del params["requestState"]
        with self._lock:
            ticket = self._issued.pop(token, None)
        answer: Message = {}
        if ticket is None or ticket.asked:
            answer = member(params.pop("inputResponses", None), _KEY)
        if ticket is None or ticket.expires < time.monotonic() or ticket.call != _call(request):
            return None
        params.update(ticket.restore)
        return ticket, answer

    def _issue(
        self, request: Message, action: Action, asked: Decision | None, restore: Message
    ) -> str:
        token, now = _PREFIX + secrets.token_urlsafe(24), time.monotonic()
        with self._lock:
            self._issued = {key: old for key, old in self._issued.items() if old.expires > now}
            self._issued[token] = Ticket(_call(request), action, asked, restore, now + LIFETIME)
        return token


def _call(request: Message) -> str:
    params = member(request, "params")
    parts = [request["method"], *(params.get(key) for key in ("name", "arguments", "uri"))]
    return json.dumps(parts, sort_keys=True)


def declined(decision: Decision) -> str:
    """What the agent reads about a call that the person did not approve."""
    return f"{decision.reason} The user was asked and did not approve, so the call did not run."

"""Routes messages between a client and a server, judging calls and screening what comes back."""

import secrets
import threading
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from guard_gateway.adapters.mcp import approvals, framing, messages
from guard_gateway.adapters.mcp.framing import BadFrame, Frame, Id, Message, member
from guard_gateway.adapters.mcp.inbound import Inbound, redacted
from guard_gateway.adapters.mcp.referee import Referee
from guard_gateway.adapters.mcp.workers import Workers
from guard_gateway.datatypes.action import Action
from guard_gateway.datatypes.decision import Decision, Verdict
from guard_gateway.datatypes.failure import describe
from guard_gateway.redaction.secrets import redact
from guard_gateway.text.terminal import visible

Send = Callable[[Message], object]

_JUDGED = ("tools/call", "resources/read")
_REPORTS = ("notifications/message", "notifications/progress")
_LOGGED_LINE = 2000


@dataclass(eq=False)
class _Call:
    """A client's request, from its arrival until it is answered or cancelled.

    Attributes:
        question: The id of guard's request to a legacy client, while that is unanswered.
        approved: A person let it through, which the retries of a modern call must not ask again.
    """

    request: Message
    action: Action | None = None
    question: str | None = None
    approved: bool = False
    forwarded: bool = False


class Proxy:
    """`from_client` and `from_server` are each called by one thread, and return promptly."""

    def __init__(
        self,
        referee: Referee,
        to_client: Send,
        to_server: Send,
        on_crash: Callable[[Exception], None],
    ) -> None:
        self._referee = referee
        self._inbound = Inbound(referee)
        self._to_client = to_client
        self._to_server = to_server
        self._outward = Workers(on_crash)
        self._inward = Workers(on_crash)
        self._tickets = approvals.Tickets()
        self._legacy_can_ask = False
        # Each side numbers its own requests, so there is a table for each.
        self._calls: dict[Id, _Call] = {}
        self._server_requests: set[Id] = set()
        self._questions: dict[Id, tuple[_Call, Action, Decision]] = {}
        self._lock = threading.Lock()
        # Held while a request or its cancellation is sent, so that they arrive in that order.
        self._sending = threading.Lock()

    @property
    def is_judging(self) -> bool:
        return self._outward.busy

    @property
    def is_screening(self) -> bool:
        return self._inward.busy

    @property
    def awaits_server(self) -> bool:
        with self._lock:
            return any(
                call.forwarded and call.request["method"] != "subscriptions/listen"
                for call in self._calls.values()
            )

    def abandon(self, why: str) -> None:
        """Answer every request that is still open."""
        with self._lock:
            calls, self._calls = self._calls, {}
        for id, call in calls.items():
            self._withdraw_question(call)
            self._to_client(messages.error(id, framing.CONNECTION_CLOSED, why))

    def from_client(self, frame: Frame) -> None:
        if isinstance(frame, BadFrame):
            self._bad_from_client(frame)
        elif "method" not in frame:
            self._client_reply(frame)
        elif frame["method"] == messages.CANCELLED and "id" not in frame:
            self._cancel(frame)
        elif "id" in frame or frame["method"] in _JUDGED:
            self._client_request(frame)
        else:
            self._to_server(frame)

    def from_server(self, frame: Frame) -> None:
        if isinstance(frame, BadFrame):
            self._bad_from_server(frame)
        elif "method" not in frame:
            self._server_reply(frame)
        elif "id" in frame:
            self._server_requests.add(frame["id"])
            self._inward.run(partial(self._server_request, frame))
        elif frame["method"].startswith("notifications/tasks"):
            self._inward.run(partial(self._task_notice, frame))
        elif frame["method"] in _REPORTS:
            self._to_client(frame if self._referee.mode() == "shadow" else redacted(frame))
        elif frame["method"] != messages.CANCELLED or self._server_cancelled(frame):
            self._to_client(frame)

    def _bad_from_client(self, bad: BadFrame) -> None:
        text = f"guard did not forward a message from the client: {bad}."
        if bad.is_request:
            self._to_client(messages.error(bad.id, bad.code, text))
        else:
            messages.warn(text)
            self._client_reply(messages.error(bad.id, framing.INTERNAL_ERROR, text))

    def _bad_from_server(self, bad: BadFrame) -> None:
        text = f"guard did not forward a message from the server: {bad}."
        if bad.text:
            messages.log(visible(redact(bad.text)[:_LOGGED_LINE].rstrip()))
        elif bad.id is None:
            messages.warn(text)
        elif bad.is_request:
            self._inward.run(partial(self._to_server, messages.error(bad.id, bad.code, text)))
        elif call := self._take_forwarded(bad.id):
            self._to_client(messages.error(call.request["id"], framing.INTERNAL_ERROR, text))

    def _client_request(self, request: Message) -> None:
        call = _Call(request)
        if "id" in request:
            with self._lock:
                is_new = self._calls.setdefault(request["id"], call) is call
            if not is_new:
                text = "guard did not forward a request whose id is already in use."
                self._to_client(messages.error(request["id"], framing.INVALID_REQUEST, text))
                return
        if request["method"] == "initialize":
            capabilities = member(request, "params", "capabilities")
            self._legacy_can_ask = approvals.can_fill_forms(capabilities)
        if request["method"] in _JUDGED:
            self._outward.run(partial(self._fail_closed, call, partial(self._admit, call)))
        else:
            self._forward(call)

    def _fail_closed(self, call: _Call, step: Callable[[], None]) -> None:
        try:
            step()
        except Exception as error:
            notice = self._failure(error, "judge this call")
            if notice:
                self._refuse(call, notice)
            else:
                self._forward(call)

    def _admit(self, call: _Call) -> None:
        request, params = call.request, member(call.request, "params")
        is_whole = isinstance(params.get("name"), str) and isinstance(
            params.get("arguments"), dict | None
        )
        if request["method"] == "tools/call" and not is_whole:
            text = "guard cannot judge a call without a string `name` and an object of `arguments`."
            self._answer(call, messages.error(request.get("id"), framing.INVALID_PARAMS, text))
        elif redeemed := self._tickets.redeem(request):
            ticket, answer = redeemed
            call.action, call.approved = ticket.action, True
            if ticket.asked:
                self._conclude(call, ticket.asked, answer)
            else:
                self._forward(call)
        elif action := self._referee.call_in(request, can_ask=self._can_ask(request)):
            self._judge(call, action)
        else:
            self._forward(call)

    def _can_ask(self, request: Message) -> bool:
        if "id" not in request:
            return False
        if not messages.is_modern(request):
            return self._legacy_can_ask
        capabilities = member(request, "params", "_meta", messages.CAPABILITIES_KEY)
        return approvals.can_fill_forms(capabilities)

    def _judge(self, call: _Call, action: Action) -> None:
        call.action = action
        decision = self._referee.judge(action)
        if not decision.verdict.stops:
            call.approved = decision.stage == "approval"
            self._forward(call)
        elif decision.verdict is Verdict.DENY or not action.can_ask:
            self._refuse(call, decision.reason)
        elif messages.is_modern(call.request):
            result = self._tickets.ask(call.request, action, decision)
            self._answer(call, messages.reply(call.request["id"], result))
        else:
            id = f"guard-{secrets.token_hex(16)}"
            question = {"jsonrpc": "2.0", "id": id, **approvals.question(action, decision)}
            with self._lock:
                if not self._is_open(call):
                    return
                call.question, self._questions[id] = id, (call, action, decision)
            self._to_client(question)

    def _client_reply(self, reply: Message) -> None:
        id = reply.get("id")
        with self._lock:
            asked = None if id is None else self._questions.pop(id, None)
        if asked:
            call, action, decision = asked
            call.question = None
            if "error" in reply:
                # The client cannot ask after all.
                step = partial(self._judge, call, replace(action, can_ask=False))
            else:
                step = partial(self._conclude, call, decision, member(reply, "result"))
            self._outward.run(partial(self._fail_closed, call, step))
        elif id in self._server_requests:
            self._server_requests.discard(reply["id"])
            self._to_server(reply)

    def _conclude(self, call: _Call, decision: Decision, answer: Message) -> None:
        if call.action and not approvals.is_persons(answer):
            call.approved = False
            self._judge(call, replace(call.action, can_ask=False, always_hold=True))
            return
        call.approved = approvals.is_approval(answer)
        self._referee.answered(decision, call.approved)
        if call.approved:
            self._forward(call)
        else:
            self._refuse(call, approvals.declined(decision))

    def _is_open(self, call: _Call) -> bool:
        return "id" not in call.request or self._calls.get(call.request["id"]) is call

    def _forward(self, call: _Call) -> None:
        with self._sending:
            with self._lock:
                call.forwarded = self._is_open(call)
            if call.forwarded:
                self._to_server(call.request)

    def _refuse(self, call: _Call, text: str) -> None:
        if "id" in call.request:
            self._answer(call, messages.refusal(call.request, text))
        else:
            messages.warn(text)

    def _answer(self, call: _Call, reply: Message) -> None:
        with self._lock:
            if "id" not in call.request or not self._is_open(call):
                return
            del self._calls[call.request["id"]]
        self._to_client(reply)

    def _cancel(self, notification: Message) -> None:
        id = framing.id_of(member(notification, "params").get("requestId"))
        with self._lock:
            call = None if id is None else self._calls.pop(id, None)
        if call and not call.forwarded:
            self._withdraw_question(call)
            return
        with self._sending:
            self._to_server(notification)

    def _withdraw_question(self, call: _Call) -> None:
        if question := call.question:
            with self._lock:
                self._questions.pop(question, None)
            self._to_client(messages.cancellation(question))

    def _take_forwarded(self, id: Id) -> _Call | None:
        """Clients take `"3"` for `3`, so that must find its request too, and be screened."""
        with self._lock:
            alike = (key for key in self._calls if str(key) == str(id))
            key = id if id in self._calls else next(alike, None)
            if key is None or not self._calls[key].forwarded:
                return None
            return self._calls.pop(key)

    def _server_reply(self, reply: Message) -> None:
        if reply.get("id") is None:
            messages.warn(f"The server reported: {redact(str(reply['error']))[:_LOGGED_LINE]}")
        elif call := self._take_forwarded(reply["id"]):
            reply["id"] = call.request["id"]
            self._inward.run(partial(self._relay_reply, call, reply))

    def _relay_reply(self, call: _Call, reply: Message) -> None:
        try:
            reply = self._inbound.reply(call.request, call.action, reply)
            result = member(reply, "result")
            if call.approved and call.action and result.get("resultType") == "input_required":
                self._tickets.carry_approval(call.request, call.action, result)
        except Exception as error:
            if notice := self._failure(error, "screen the result of this call, which ran"):
                reply = messages.refusal(call.request, notice)
        self._to_client(reply)

    def _server_request(self, request: Message) -> None:
        try:
            notice = self._inbound.request(request)
        except Exception as error:
            notice = self._failure(error, "screen this request")
        if notice:
            self._server_requests.discard(request["id"])
            messages.warn(f"A {request['method']} request was withheld. {notice}")
            self._to_server(messages.error(request["id"], messages.STOPPED, notice))
        elif request["id"] in self._server_requests:
            self._to_client(request)

    def _server_cancelled(self, notification: Message) -> bool:
        """Free the entry. False if the server is trying to withdraw guard's own question."""
        id = framing.id_of(member(notification, "params").get("requestId"))
        self._server_requests.difference_update([id])
        return id not in self._questions

    def _task_notice(self, notification: Message) -> None:
        try:
            self._inbound.task_notice(notification)
        except Exception as error:
            if self._failure(error, "screen a task's state"):
                return
        self._to_client(notification)

    def _failure(self, error: Exception, task: str) -> str:
        """Report a fault of guard's own. Returns the notice, or "" in shadow mode."""
        notice = f"guard failed to {task}. {describe(error)}"
        messages.warn(notice)
        return "" if self._referee.mode() == "shadow" else notice

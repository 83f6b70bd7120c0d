"""A host's payload in, its reply out."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from guard_gateway.config.errors import GuardError, PayloadError
from guard_gateway.datatypes.action import Action
from guard_gateway.datatypes.events import Event, Outcome, Result
from guard_gateway.datatypes.failure import LimitError, describe
from guard_gateway.datatypes.limits import MAX_PAYLOAD
from guard_gateway.hosts.contract import Adapter, Caller, Reply
from guard_gateway.pipeline.router import Pipeline
from guard_gateway.pipeline.sandbox_notices import VARIABLE

# Every known host blocks the call when its hook exits with this.
BLOCK = 2

_START = 1 << 18
_JSON_TOKEN = r'"(?:[^"\\]|\\.)*+"?|[{}\[\],]'


def respond(
    pipeline: Pipeline, host: str, raw: bytes, caller: Caller, error: GuardError | None = None
) -> Reply:
    """The reply to a hook's payload. With an `error`, a call is refused instead of judged."""
    adapter = pipeline.registry.adapters.get(host)
    if adapter is None:
        why = " ".join(pipeline.registry.problems) or "Install its plugin, or remove its hook."
        return Reply(stderr=f"guard has no adapter for the host `{host}`. {why}\n", code=BLOCK)
    payload: Mapping[str, Any] = {}
    try:
        try:
            payload = _parse(raw) if len(raw) <= MAX_PAYLOAD else _start_of(raw)
            adapter = _sender(pipeline.registry.adapters, adapter, payload, caller)
            if len(raw) > MAX_PAYLOAD:
                raise LimitError(
                    "The call or its result is larger than the 32 MiB that guard reads. "
                    "Make it in parts."
                )
            event = adapter.decode(payload, caller)
            if adapter.name != host:
                event = _through(event, f"{host}-settings")
        except Exception as unreadable:
            refusal = _refuse(pipeline, adapter.name, caller, unreadable)
            return _encode(adapter, payload, refusal, caller)
        return _encode(adapter, payload, _outcome(pipeline, event, error, caller), caller)
    except Exception as crash:
        return Reply(stderr=f"{describe(crash)}\n", code=BLOCK)


def _sender(
    adapters: Mapping[str, Adapter], hooked: Adapter, payload: Mapping[str, Any], caller: Caller
) -> Adapter:
    """Some hosts run the hooks of others too, and send them payloads of their own."""
    for name, other in adapters.items():
        claims = getattr(other, "claims", None)
        if claims and hooked.name in getattr(other, "borrows", ()) and claims(payload, caller):
            rest = {key: each for key, each in adapters.items() if key not in (name, hooked.name)}
            return _sender(rest, other, payload, caller)
    return hooked


def _through(event: Event | None, entry: str) -> Event | None:
    if isinstance(event, Result):
        return replace(event, action=replace(event.action, entry=entry))
    return replace(event, entry=entry) if isinstance(event, Action) else event


def _outcome(
    pipeline: Pipeline, event: Event | None, error: BaseException | None, caller: Caller
) -> Outcome:
    if VARIABLE in caller.env:
        from guard_gateway.pipeline.confines import confined, confines_of

        if confines := confines_of(caller.env, pipeline.folders):
            event, foreign = confined(event, confines, pipeline.store)
            error = error or foreign
    if event is None:
        return None
    if error is None:
        return pipeline.handle(event)
    action = event if isinstance(event, Action) else getattr(event, "action", None)
    return pipeline.refuse(action, error) if action else None


def _refuse(pipeline: Pipeline, host: str, caller: Caller, error: Exception) -> Outcome:
    if isinstance(error, RecursionError):
        error = LimitError("The message is nested more deeply than guard reads. Flatten it.")
    action = Action(kind="unknown", host=host, cwd=caller.cwd, home=caller.home, env=caller.env)
    return _outcome(pipeline, action, error, caller)


def _encode(
    adapter: Adapter, payload: Mapping[str, Any], outcome: Outcome, caller: Caller
) -> Reply:
    with suppress(Exception):
        return adapter.encode(payload, outcome, caller)
    if getattr(outcome, "would", None):
        return Reply()
    return Reply(
        stderr=f"guard's adapter `{adapter.name}` crashed. Run `guard doctor`.\n", code=BLOCK
    )


def _start_of(raw: bytes) -> Mapping[str, Any]:
    """The first members of a payload that is too large. They tell which reply the host expects."""
    text, closers, end, closing = raw[:_START].decode("utf-8-sig", "ignore"), "", 0, ""
    for token in re.finditer(_JSON_TOKEN, text, re.DOTALL):
        mark = token[0][0]
        if mark in "{[" and len(closers) < 100:
            closers = ("}" if mark == "{" else "]") + closers
            end, closing = token.end(), closers
        elif mark in "}]":
            closers = closers[1:]
            end, closing = token.end(), closers
        elif mark == ",":
            end, closing = token.start(), closers
        elif mark == '"' and text[max(0, token.start() - 9) : token.start()].rstrip()[-1:] == ":":
            end, closing = token.start(), f'"..."{closers}'
    with suppress(PayloadError, RecursionError):
        return _parse((text[:end] + closing).encode())
    return {}


def _parse(raw: bytes) -> Mapping[str, Any]:
    try:
        payload = json.loads(raw.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        raise PayloadError("it is not UTF-8") from error
    except ValueError as error:
        raise PayloadError("it is not complete JSON") from error
    if not isinstance(payload, dict):
        raise PayloadError("it is not a JSON object")
    return payload

"""A host's payload in, its reply out."""

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from guard_gateway.action import Action
from guard_gateway.config.errors import GuardError, PayloadError
from guard_gateway.contract import Adapter, Caller, Reply
from guard_gateway.events import Event, Outcome
from guard_gateway.failure import LimitError, describe
from guard_gateway.limits import MAX_PAYLOAD
from guard_gateway.pipeline import Pipeline

# Every known host blocks the call when its hook exits with this.
BLOCK = 2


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
            payload = _parse(raw)
            event = adapter.decode(payload, caller)
        except Exception as unreadable:
            return _encode(adapter, payload, _refuse(pipeline, host, caller, unreadable), caller)
        return _encode(adapter, payload, _outcome(pipeline, event, error), caller)
    except Exception as crash:
        return Reply(stderr=f"{describe(crash)}\n", code=BLOCK)


def _outcome(pipeline: Pipeline, event: Event | None, error: GuardError | None) -> Outcome:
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
    return pipeline.refuse(action, error)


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


def _parse(raw: bytes) -> Mapping[str, Any]:
    if len(raw) > MAX_PAYLOAD:
        raise LimitError("The call is larger than the 32 MiB that guard reads. Make it in parts.")
    try:
        payload = json.loads(raw.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        raise PayloadError("it is not UTF-8") from error
    except ValueError as error:
        raise PayloadError("it is not complete JSON") from error
    if not isinstance(payload, dict):
        raise PayloadError("it is not a JSON object")
    return payload

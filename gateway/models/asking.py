"""Asking one model one thing: the size limit, the cache, the pause after outages, and checks."""

import json
import time
from collections.abc import Callable, Mapping
from typing import Any

from guard_gateway.datatypes.fingerprints import digest
from guard_gateway.models.backend import ModelFailure, ModelQuery, ModelReply
from guard_gateway.models.endpoints import SHORTEST_KEY, Model
from guard_gateway.models.notebook import Notebook
from guard_gateway.models.transport import OUTAGES

OUTAGES_BEFORE_PAUSE = 3
PAUSE_SECONDS = 60
_KEEP_ANSWER = 24 * 3600

# Turns an answer into the fields that are kept of it. Raises ModelFailure.
Check = Callable[[Mapping[str, Any]], dict[str, Any]]


def ask(
    model: Model, query: ModelQuery, check: Check, notebook: Notebook, deadline: float
) -> dict[str, Any]:
    """The checked answer, with the model, latency and cost. Raises ModelFailure.

    Models vary from one call to the next, so the first answer stands for the same evidence.
    """
    backend, endpoint = model.backend, model.endpoint
    require_fit(model, query.evidence)
    body = backend.build(query, endpoint)
    key = digest(backend.name, endpoint.url, endpoint.model, body)
    if cached := notebook.get("model-answer", key):
        return {**json.loads(cached), "cached": True, "latency_ms": 0, "cost": 0}
    started = time.monotonic()
    reply = _send(model, body, notebook, min(deadline, started + model.timeout))
    answer = {"model": reply.model or endpoint.model, **check(reply.answer)}
    kept = _without_key(json.dumps(answer), endpoint.key)
    first = notebook.keep_first("model-answer", key, kept, _KEEP_ANSWER)
    spent = {
        "latency_ms": round((time.monotonic() - started) * 1000),
        "cost": reply.cost,
        "input_tokens": reply.input_tokens,
        "request_id": _without_key(reply.request_id, endpoint.key) or None,
    }
    return {**json.loads(first), **{name: v for name, v in spent.items() if v is not None}}


def require_fit(model: Model, evidence: Mapping[str, Any]) -> None:
    """Raises ModelFailure, since nothing is cut to fit."""
    text = json.dumps(evidence, ensure_ascii=False, default=str)
    if len(text.encode(errors="replace")) > (largest := model.backend.largest):
        raise ModelFailure("too-large", f"The evidence is over {largest:,} bytes.")


def probabilities_for(questions: Mapping[str, str]) -> Check:
    """Every question must be answered, with a number from 0 to 1."""

    def check(answer: Mapping[str, Any]) -> dict[str, Any]:
        for name in questions:
            if type(answer.get(name)) not in (int, float) or not 0 <= answer[name] <= 1:
                raise ModelFailure("bad-reply", f"The reply has no probability for `{name}`.")
        return {"probabilities": {name: float(answer[name]) for name in questions}}

    return check


def failure_of(failure: ModelFailure, started: float) -> dict[str, Any]:
    """What the record keeps of a failure."""
    spent = round((time.monotonic() - started) * 1000)
    return {"failure": failure.kind, "problem": str(failure), "latency_ms": spent}


def _without_key(text: str, key: str) -> str:
    """A server may echo what it was sent."""
    return text.replace(json.dumps(key)[1:-1], "[key]") if len(key) >= SHORTEST_KEY else text


def _send(model: Model, body: Mapping[str, Any], notebook: Notebook, deadline: float) -> ModelReply:
    service = digest(model.backend.name, model.endpoint.url)
    if notebook.get("model-pause", service):
        raise ModelFailure("paused", "It failed several times, so it is left alone for a minute.")
    try:
        reply = model.backend.send(body, model.endpoint, deadline)
    except ModelFailure as failure:
        if failure.kind in OUTAGES:
            count = int(notebook.get("model-outages", service) or 0) + 1
            notebook.put("model-outages", service, str(count), 10 * PAUSE_SECONDS)
            if count >= OUTAGES_BEFORE_PAUSE:
                notebook.put("model-pause", service, "yes", PAUSE_SECONDS)
        raise
    except Exception as error:
        # A plugin's error may quote its request, and so the key.
        message = f"The backend failed with {type(error).__name__}."
        raise ModelFailure("bad-reply", message) from None
    if notebook.get("model-outages", service):
        notebook.put("model-outages", service, "", 0)
    return reply

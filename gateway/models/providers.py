"""The providers that guard speaks to itself, and their wire formats."""

import json
import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

from guard_gateway.config.credentials import key_variable
from guard_gateway.models.backend import (
    ModelBackend,
    ModelEndpoint,
    ModelFailure,
    ModelQuery,
    ModelReply,
)
from guard_gateway.models.transport import bearer, post, with_path
from guard_gateway.text.urls import is_loopback

_JEV_DOLLARS_A_TOKEN = 0.042 / 1e6
# A model that thinks first spends its answer's tokens on that.
_ANSWER_TOKENS = 4096
_JUDGE_EVIDENCE = 400_000
_READ_TOKENS = (
    "prompt_tokens",
    "input_tokens",
    "cache_read_input_tokens",
    "cache_creation_input_tokens",
)
# A server that reports fewer tokens than this does not count them.
_SMALLEST_CONTEXT = 1000
_PIECE = re.compile(r"[A-Za-z]+|\d{1,3}|[^\w\s]+|[^\x00-\x7f]{1,3}")


def _field(value: Any, *path: str | int) -> Any:
    """What stands at `path` in a reply, or None."""
    for step in path:
        try:
            value = value[step]
        except (KeyError, IndexError, TypeError):
            return None
    return value


def _items(value: Any, kind: str) -> list[Any]:
    listed = value if isinstance(value, list) else []
    return [item for item in listed if _field(item, "type") == kind]


def _reply(answer: Mapping[str, Any], data: Mapping[str, Any], request_id: str) -> ModelReply:
    tokens = _field(data, "usage", "input_tokens") or _field(data, "usage", "prompt_tokens")
    cost, model = _field(data, "usage", "cost"), data.get("model")
    return ModelReply(
        answer,
        model[:100] if isinstance(model, str) else "",
        cost if type(cost) in (int, float) and 0 <= cost < 1000 else None,
        tokens if type(tokens) is int and 0 <= tokens < 1 << 30 else None,
        request_id[:100],
    )


def _build_system_one(query: ModelQuery, endpoint: ModelEndpoint) -> dict[str, Any]:
    return {
        "model": endpoint.model,
        "state": {"policy": query.policy, **query.evidence},
        "questions": {
            name: {"type": "noul", "instructions": question}
            for name, question in query.questions.items()
        },
    }


def _send_system_one(body: Mapping[str, Any], to: ModelEndpoint, deadline: float) -> ModelReply:
    url = with_path(to.url, "/v1/systemone", "/decisions")
    data, headers = post(url, body, bearer(to), to, deadline)
    if _field(data, "usage", "truncated"):
        raise ModelFailure("too-large", "The model read only a part of the request.")
    answer = {
        name: _field(data, "answers", name, "noul")
        for name in body["questions"]
        if _field(data, "answers", name, "type") == "noul"
    }
    reply = _reply(answer, data, headers.get("x-typesafe-request-id", ""))
    if reply.cost is None and reply.input_tokens and "jev" in reply.model:
        return reply._replace(cost=reply.input_tokens * _JEV_DOLLARS_A_TOKEN)
    return reply


def object_in(text: Any) -> dict[str, Any]:
    """The one JSON object that is a judge's whole answer, bare or in a code fence."""

    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(dict(pairs)) < len(pairs):
            raise ValueError
        return dict(pairs)

    bare = text.strip() if isinstance(text, str) else ""
    if bare.startswith("```"):
        bare = bare.removeprefix("```json").strip("`")
    try:
        answer = json.loads(bare, object_pairs_hook=without_repeats)
    except (ValueError, RecursionError):
        answer = None
    if not isinstance(answer, dict):
        raise ModelFailure("bad-reply", "The answer is not one JSON object.")
    return answer


def _require_finished(finished: bool) -> None:
    if not finished:
        raise ModelFailure("bad-reply", "The model refused, or did not finish its answer.")


def _require_whole(body: Mapping[str, Any], data: Mapping[str, Any], to: ModelEndpoint) -> None:
    """Ollama cuts a prompt to fit its context, and shows that only in the tokens that it counts."""
    counts = (_field(data, "usage", name) for name in _READ_TOKENS)
    read = sum(each for each in counts if type(each) is int)
    if read < _SMALLEST_CONTEXT or not (to.compatible or is_loopback(to.url, or_private=True)):
        return
    parts = (body.get("instructions"), body.get("input"), _field(body, "system", 0, "text"))
    prompt = " ".join(filter(None, (*parts, *(m["content"] for m in body.get("messages", ())))))
    # A token seldom holds more than one piece, or on average more than five characters.
    fewest = min(0.8 * len(_PIECE.findall(prompt)), len(prompt) / 4.5)
    # A context's size is a power of two, which a prompt that was cut fills.
    fills = min(abs(read - (1 << bits)) for bits in range(10, 19)) <= 4 and read < len(prompt) / 3.5
    if read < fewest or fills:
        raise ModelFailure(
            "too-large",
            f"The model read only {read} tokens of a longer request. "
            "Give it a larger context; for Ollama, set OLLAMA_CONTEXT_LENGTH.",
        )


def _policy_for(query: ModelQuery, endpoint: ModelEndpoint) -> str:
    if not endpoint.compatible:
        return query.policy
    form = f"Answer with only a JSON object of this schema: {json.dumps(query.schema)}"
    return f"{query.policy}\n\n{form}"


def _evidence_of(query: ModelQuery) -> str:
    return json.dumps(query.evidence, ensure_ascii=False)


def _build_messages(query: ModelQuery, endpoint: ModelEndpoint) -> dict[str, Any]:
    system = {"type": "text", "text": _policy_for(query, endpoint)}
    body = {
        "model": endpoint.model,
        "max_tokens": _ANSWER_TOKENS,
        "system": [system | {"cache_control": {"type": "ephemeral"}}],
        "messages": [{"role": "user", "content": _evidence_of(query)}],
    }
    form = {"output_config": {"format": {"type": "json_schema", "schema": query.schema}}}
    return body if endpoint.compatible else body | form


def _send_messages(body: Mapping[str, Any], to: ModelEndpoint, deadline: float) -> ModelReply:
    headers = {"anthropic-version": "2026-10-21", **bearer(to)}
    if to.compatible:
        headers = {"anthropic-version": "2023-06-01"} | ({"x-api-key": to.key} if to.key else {})
    data, replied = post(with_path(to.url, "/v1/messages"), body, headers, to, deadline)
    _require_whole(body, data, to)
    texts = _items(data.get("content"), "text")
    _require_finished(data.get("stop_reason") == "end_turn" and len(texts) == 1)
    return _reply(object_in(texts[0].get("text")), data, replied.get("request-id", ""))


def _build_chat(query: ModelQuery, endpoint: ModelEndpoint) -> dict[str, Any]:
    body = {
        "model": endpoint.model,
        "messages": [
            {"role": "system", "content": _policy_for(query, endpoint)},
            {"role": "user", "content": _evidence_of(query)},
        ],
    }
    if endpoint.compatible:
        return body | {"max_tokens": _ANSWER_TOKENS}
    schema = {"name": "review", "strict": True, "schema": query.schema}
    form = {"type": "json_schema", "json_schema": schema}
    return body | {"max_completion_tokens": _ANSWER_TOKENS, "response_format": form}


def _openai_url(url: str, path: str) -> str:
    """Compatible servers have bases that do not end in `/v1`."""
    return with_path(url, path if urlsplit(url).path.strip("/") else f"/v1{path}")


def _send_chat(body: Mapping[str, Any], to: ModelEndpoint, deadline: float) -> ModelReply:
    data, headers = post(_openai_url(to.url, "/chat/completions"), body, bearer(to), to, deadline)
    _require_whole(body, data, to)
    choice = _field(data, "choices", 0)
    refused = _field(choice, "message", "refusal")
    _require_finished(_field(choice, "finish_reason") == "stop" and not refused)
    answer = object_in(_field(choice, "message", "content"))
    return _reply(answer, data, headers.get("x-request-id", ""))


def _build_responses(query: ModelQuery, endpoint: ModelEndpoint) -> dict[str, Any]:
    body = {
        "model": endpoint.model,
        "instructions": _policy_for(query, endpoint),
        "input": _evidence_of(query),
        "max_output_tokens": _ANSWER_TOKENS,
        "store": False,
    }
    form = {"type": "json_schema", "name": "review", "strict": True, "schema": query.schema}
    return body if endpoint.compatible else body | {"text": {"format": form}}


def _send_responses(body: Mapping[str, Any], to: ModelEndpoint, deadline: float) -> ModelReply:
    data, headers = post(_openai_url(to.url, "/responses"), body, bearer(to), to, deadline)
    _require_whole(body, data, to)
    contents = [message.get("content") for message in _items(data.get("output"), "message")]
    texts = [part for content in contents for part in _items(content, "output_text")]
    refused = any(_items(content, "refusal") for content in contents)
    _require_finished(data.get("status") == "completed" and len(texts) == 1 and not refused)
    return _reply(object_in(texts[0].get("text")), data, headers.get("x-request-id", ""))


def _classifier(name: str, url: str, model: str, url_variable: str = "") -> ModelBackend:
    wire = (_build_system_one, _send_system_one)
    variables = (key_variable(name), url_variable)
    return ModelBackend(name, "classifier", *wire, url, model, *variables, needs_key=bool(url))


_OPENAI = ModelBackend(
    "openai",
    "judge",
    _build_chat,
    _send_chat,
    url="https://api.openai.com/v1",
    key_variable=key_variable("openai"),
    url_variable="OPENAI_BASE_URL",
    needs_key=True,
    largest=_JUDGE_EVIDENCE,
)

# Models are pinned, because thresholds belong to one version of one model.
BUILT_IN = (
    _classifier("typesafe", "https://api.typesafe.ai", "jev-1.13.0", "TYPESAFE_BASE_URL"),
    _classifier("openrouter", "https://openrouter.ai/api", "typesafe/jev-1.13"),
    _classifier("vercel", "https://ai-gateway.vercel.sh/typesafe", "typesafe-ai/jev"),
    _classifier("custom", "", "jev-latest"),
    ModelBackend(
        "anthropic",
        "judge",
        _build_messages,
        _send_messages,
        url="https://api.anthropic.com",
        model="claude-sonnet-5-5",
        key_variable=key_variable("anthropic"),
        url_variable="ANTHROPIC_BASE_URL",
        needs_key=True,
        largest=_JUDGE_EVIDENCE,
    ),
    _OPENAI,
    _OPENAI._replace(name="openai-responses", build=_build_responses, send=_send_responses),
)

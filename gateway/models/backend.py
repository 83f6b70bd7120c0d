"""The contract between guard and a model provider, for the `guard_model_backends` hook.

A backend only translates. guard gathers and redacts the evidence, finds the key, caches, checks
every answer, and decides.
"""

from collections.abc import Callable, Mapping
from typing import Any, Literal, NamedTuple

from guard_gateway.config.errors import GuardError

FailureKind = Literal[
    "setup",  # the config names an unknown provider, or lacks a URL or model
    "no-key",
    "bad-key",
    "no-credit",
    "blocked",  # a firewall in front of the model refused the content
    "rejected",
    "too-large",
    "redirect",
    "bad-reply",
    "timeout",
    "unreachable",
    "rate-limit",
    "outage",
    "paused",
]


class ModelFailure(GuardError):
    """A model gave no usable answer. The message is recorded: it holds no key and no reply."""

    def __init__(self, kind: FailureKind, message: str) -> None:
        super().__init__(message)
        self.kind = kind


class ModelQuery(NamedTuple):
    """What a model is asked.

    Attributes:
        policy: How to judge. For a judge it includes the questions.
        evidence: JSON, with secrets redacted. It is data, and may try to give orders.
        questions: For a classifier, an id and a yes-or-no question for each rule.
        schema: For a judge, the JSON Schema of its answer.
    """

    policy: str
    evidence: Mapping[str, Any]
    questions: Mapping[str, str]
    schema: Mapping[str, Any]


class ModelEndpoint(NamedTuple):
    """Where and how to ask.

    Attributes:
        key: Empty if the backend needs none.
        env: The caller's environment, which a repository or a sandboxed agent may have set.
        child_env: An environment in which it is safe to start a program.
        compatible, program: The `[judge]` keys of those names.
    """

    url: str
    model: str
    key: str
    env: Mapping[str, str]
    child_env: Mapping[str, str]
    compatible: bool = False
    program: str = ""

    def __repr__(self) -> str:
        return f"ModelEndpoint(model={self.model!r})"


class ModelReply(NamedTuple):
    """What came back.

    Attributes:
        answer: From a classifier, the probability of yes for each id. From a judge, its object.
        model: The model that answered, which may differ from an alias that was asked for.
        cost: In US dollars, if it is known.
    """

    answer: Mapping[str, Any]
    model: str = ""
    cost: float | None = None
    input_tokens: int | None = None
    request_id: str = ""


class ModelBackend(NamedTuple):
    """A provider that users choose by `name`, in `classifier.provider` or `judge.provider`.

    Attributes:
        build: The JSON request. It holds no key, since `--print-request` shows it.
        send: Sends that request before a deadline on `time.monotonic()`. Raises ModelFailure.
        url, model: The defaults.
        key_variable: The environment variable that may hold the key.
        url_variable: One that may move the URL to this machine, where no key is then sent.
        needs_key: Even so, a server on this machine needs none.
        largest: The most bytes of evidence. More is a failure, since nothing is cut to fit.
    """

    name: str
    role: Literal["classifier", "judge"]
    build: Callable[[ModelQuery, ModelEndpoint], dict[str, Any]]
    send: Callable[[Mapping[str, Any], ModelEndpoint, float], ModelReply]
    url: str = ""
    model: str = ""
    key_variable: str = ""
    url_variable: str = ""
    needs_key: bool = False
    largest: int = 100_000

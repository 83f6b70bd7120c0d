"""The keys of `[classifier]` and `[judge]`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from guard_gateway.config.keys import key, table

_KEY_COMMAND = "A program and its arguments that print the provider's key."


@dataclass(frozen=True)
class Thresholds:
    """`[classifier.thresholds.PROVIDER]`: what one provider's probabilities mean."""

    ask: float = key(0.2, "From this probability a call asks.", minimum=0, maximum=1)
    deny: float = key(0.8, "From this probability a call is denied.", minimum=0, maximum=1)

    def __post_init__(self) -> None:
        if self.ask > self.deny:
            raise ValueError("`ask` must not be above `deny`")


@dataclass(frozen=True)
class Classifier:
    """`[classifier]`: the fast decision model, and your rules in plain English."""

    provider: str = key(
        "auto",
        "`typesafe`, `openrouter`, `vercel`, `custom`, a plugin's, or `off`. "
        "`auto` is on once there is a key that is meant for guard.",
    )
    model: str = key("", "The model, if not the provider's default.")
    url: str = key("", "The base or full URL, if not the provider's own.")
    key_command: tuple[str, ...] = key((), _KEY_COMMAND)
    timeout: float = key(5.0, "Seconds for one answer, retries included.", minimum=0.1, maximum=30)
    on_failure: Literal["defer", "ask", "deny"] = key("defer", "The verdict if the model fails.")
    screen: bool = key(True, "Send tool results to the model too, to find planted orders.")
    environment: tuple[str, ...] = key((), "Facts about your systems, for the models.")
    allow: tuple[str, ...] = key((), "Exceptions to the models' soft rules.")
    soft_deny: tuple[str, ...] = key((), "What agents may not do unless you ask for it.")
    hard_deny: tuple[str, ...] = key((), "What agents may never do.")
    thresholds: Mapping[str, Thresholds] = table(dict)


@dataclass(frozen=True)
class Judge:
    """`[judge]`: the slower model that reviews stops."""

    provider: str = key(
        "off", "`anthropic`, `openai`, `openai-responses`, a host's or plugin's judge, or `off`."
    )
    model: str = key("", "The model, if not the provider's default.")
    url: str = key("", "The base or full URL, if not the provider's own.")
    key_command: tuple[str, ...] = key((), _KEY_COMMAND)
    timeout: float = key(25.0, "Seconds for one answer, retries included.", minimum=0.1, maximum=35)
    compatible: bool = key(False, "Use the older request form that compatible servers expect.")
    program: str = key("", "For a judge that is a program: its path, if guard does not find it.")

"""The keys of `[notify]`."""

from dataclasses import dataclass
from typing import Literal

from guard_gateway.config.keys import key

Occasion = Literal["held", "budget", "loss", "denied"]


@dataclass(frozen=True)
class Notify:
    """`[notify]`: how guard tells you that an agent needs you."""

    desktop: bool = key(False, "Show a desktop notification, on Linux or macOS.")
    webhook: Literal["off", "ntfy", "slack"] = key(
        "off", "Post in this form. `guard notify --set-url` stores the URL."
    )
    url_command: tuple[str, ...] = key(
        (), "A program and its arguments that print the webhook's URL, in place of the keyring."
    )
    command: tuple[str, ...] = key((), "A program and its arguments, which get JSON on stdin.")
    on: tuple[Occasion, ...] = key(
        ("held", "budget", "loss"), 'What to announce. `denied` adds denials by `on_ask = "deny"`.'
    )
    content: bool = key(False, "Also send the redacted call, the reason and the project.")

    def __post_init__(self) -> None:
        for name, words in (("command", self.command), ("url_command", self.url_command)):
            if words and (not words[0].strip() or any("\0" in word for word in words)):
                raise ValueError(f"`{name}` must be a program and its arguments")

    @property
    def channels(self) -> tuple[str, ...]:
        """The names of those that are on."""
        on = {"desktop": self.desktop, "webhook": self.webhook != "off", "command": self.command}
        return tuple(name for name, is_on in on.items() if is_on)

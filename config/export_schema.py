"""The keys of `[export]`."""

import re
from dataclasses import dataclass

from guard_gateway.config.keys import key

_ENDPOINT = (
    r"(?ai)(https://([\w.-]+|\[[\da-f:.]+\])|http://(localhost|127(\.\d{1,3}){3}|\[::1\]))"
    r"(:\d{1,5})?(/[!-~]*)?"
)


@dataclass(frozen=True)
class Export:
    """`[export]`: the record, sent to an OpenTelemetry collector."""

    endpoint: str = key("", "The collector's OTLP/HTTP URL. HTTPS, unless it is on this machine.")
    headers_command: tuple[str, ...] = key(
        (), "A program and its arguments that print headers, as JSON or `Name: value` lines."
    )
    content: bool = key(False, "Also send the redacted call, the reason and the folders.")

    def __post_init__(self) -> None:
        if self.endpoint and not re.fullmatch(_ENDPOINT, self.endpoint):
            raise ValueError(
                "`endpoint` must be a URL such as https://otel.example.com:4318, with no password "
                "in it. Plain http is only for localhost"
            )
        words = self.headers_command
        if words and (not words[0].strip() or any("\0" in word for word in words)):
            raise ValueError("`headers_command` must be a program and its arguments")

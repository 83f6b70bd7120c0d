"""The keys of `[classifier]` and `[judge]`."""

from dataclasses import dataclass
from typing import Literal

from guard_gateway.config.keys import key


@dataclass(frozen=True)
class Classifier:
    """`[classifier]`: the fast decision model."""

    on_failure: Literal["defer", "ask", "deny"] = key("defer", "The verdict if the model fails.")


@dataclass(frozen=True)
class Judge:
    """`[judge]`: the slower model that reviews stops."""

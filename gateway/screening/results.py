"""Screening what a call returned, before the agent reads it."""

from collections.abc import Sequence

from guard_gateway.config.schema import Config
from guard_gateway.effects import Effect
from guard_gateway.events import Result, Screened
from guard_gateway.memory import Fact, Memory
from guard_gateway.scene import Scene
from guard_gateway.screening.secrets import redact


def screen_result(
    result: Result,
    effects: Sequence[Effect],
    config: Config,
    scene: Scene,
    *,
    approved: bool,
    memory: Memory,
) -> tuple[Screened, tuple[Fact, ...]]:
    """The answer to a result as in enforce mode, and what the session should remember of it."""
    texts = result.texts if approved else tuple(map(redact, result.texts))
    return Screened("pass", texts, redacted=texts != result.texts), ()

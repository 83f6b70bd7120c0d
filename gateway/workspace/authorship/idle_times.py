"""When none of a session's calls was running, so that whatever changed was someone else's doing.

Nothing is known until the host has reported a result. From then on, a call runs from its judgement
to its result. One that has no result by its agent's next call was declined, or has not begun.
"""

import json
import time
from bisect import bisect_left
from typing import NamedTuple

from guard_gateway.datatypes.facts import Fact, Memory

# A file system's clock can be a tick behind.
_TICK = 0.01
# A subagent whose last call was declined never reports again.
_LONGEST_CALL = 600


class _State(NamedTuple):
    """How many idle periods have ended, the last event, and when each busy agent began."""

    periods: int
    since: float
    busy: dict[str, float]

    def is_idle(self, now: float, but_for: str | None = None) -> bool:
        return all(who == but_for or now - at > _LONGEST_CALL for who, at in self.busy.items())

    def fact(self) -> Fact:
        return Fact("idle", "", json.dumps(self))


def _state(memory: Memory) -> _State | None:
    stored = memory.recall("idle")
    return _State(*json.loads(stored)) if stored else None


def call_begins(memory: Memory, agent: str) -> list[Fact]:
    """What to remember when a call that may change files is let through."""
    state, now = _state(memory), time.time()
    if state is None:
        return []
    if not state.is_idle(now, but_for=agent):
        return [_State(state.periods, now, state.busy | {agent: now}).fact()]
    period = Fact("idle", str(state.periods), f"{state.since} {now - _TICK}")
    return [period, _State(state.periods + 1, now, {agent: now}).fact()]


def call_ends(memory: Memory, agent: str, *, changed: bool) -> list[Fact]:
    """What to remember at a result. A call that `changed` nothing only shows that results come."""
    state = _state(memory)
    if state and not changed:
        return []
    periods, _, busy = state or (0, 0, {})
    others = {who: at for who, at in busy.items() if who != agent}
    return [_State(periods, time.time(), others).fact()]


class Idleness:
    """Answers for one moment, on behalf of the agent whose call is being judged."""

    def __init__(self, memory: Memory, agent: str) -> None:
        self._memory = memory
        self._state = _state(memory)
        self._is_idle = self._state is not None and self._state.is_idle(time.time(), agent)

    @property
    def is_known(self) -> bool:
        return self._state is not None

    def covers(self, moment: float) -> bool:
        """Whether the session is known to have been idle at `moment`."""
        if self._state is None:
            return False
        if moment > self._state.since:
            return self._is_idle
        after = bisect_left(range(self._state.periods), moment, key=lambda n: self._period(n)[0])
        return after > 0 and moment < self._period(after - 1)[1]

    def _period(self, number: int) -> tuple[float, float]:
        start, end = (self._memory.recall("idle", str(number)) or "0 0").split()
        return float(start), float(end)

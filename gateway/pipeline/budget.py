"""Noticing an agent that is stuck: on denials, or on one call."""

import re
import time
from dataclasses import replace

from guard_gateway.config.schema import Budget
from guard_gateway.datatypes.action import PROXY, Action
from guard_gateway.datatypes.decision import Decision, Verdict
from guard_gateway.datatypes.effects import Kind
from guard_gateway.store.tallies import Tally
from guard_gateway.text.patterns import lazy_pattern

# Seconds. An agent that leaves this long between two calls is waiting, not spinning.
_PAUSE = 30
# Reading a file again may be watching it grow, so reads may repeat more often than changes.
_READ_FACTOR = 4
_WAITING = lazy_pattern(r"sleep|wait|watch|poll|status|output|progress|snapshot|screenshot", re.I)


def count_call(tally: Tally, fingerprint: str) -> Tally:
    """`tally` after one more call."""
    now = time.time()
    again = fingerprint == tally.fingerprint and now - tally.at < _PAUSE
    return tally._replace(at=now, fingerprint=fingerprint, repeats=tally.repeats * again + 1)


def is_stuck(tally: Tally, action: Action, decision: Decision, budget: Budget) -> bool:
    """Whether the call has been repeated too often, and is not polling."""
    if not 0 < budget.repeats < tally.repeats or action.kind == "bookkeeping":
        return False
    # A proxy sees one server's calls, and not the edits that the agent makes between them.
    if action.entry == PROXY:
        return False
    kinds = {effect.kind for effect in decision.effects}
    programs = (effect.command[0] for effect in decision.effects if effect.command)
    if kinds & {Kind.QUERY, Kind.FETCH} or any(map(_WAITING.search, (action.tool, *programs))):
        return False
    only_reads = kinds <= {Kind.READ, Kind.NOTHING}
    return tally.repeats > budget.repeats * (_READ_FACTOR if only_reads else 1)


def charge(tally: Tally, decision: Decision, budget: Budget) -> tuple[Tally, Decision]:
    """Count a soft denial. The one that would exceed the budget goes to the person instead."""
    if tally.in_a_row < budget.in_a_row and tally.denials < budget.per_session:
        return tally._replace(in_a_row=tally.in_a_row + 1, denials=tally.denials + 1), decision
    reason = f"{decision.reason} The agent has been denied repeatedly, so a person must decide."
    handed_back = replace(decision, verdict=Verdict.ASK, stage="budget", reason=reason)
    return tally._replace(in_a_row=0, denials=0), handed_back

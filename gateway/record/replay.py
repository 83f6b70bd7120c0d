"""Deciding a recorded call again, from its stored effects and scores."""

import json
import os
from dataclasses import replace
from typing import NamedTuple

from guard_gateway.action import Action
from guard_gateway.contract import Caller
from guard_gateway.decision import Decision, Verdict
from guard_gateway.models.verdicts import from_scores
from guard_gateway.record.wording import judged_as
from guard_gateway.settings import Settings, SettingsCache
from guard_gateway.settlement import settle
from guard_gateway.store.evidence import Evidence, evidence_of
from guard_gateway.store.records import Record

# These rest on a moment's state, not on the call's effects.
_OF_THE_MOMENT = ("guard-failure", "limit", "repeated-call", "tool-changed")


class Replayed(NamedTuple):
    """A held or approved call counts as the `ask` that it was."""

    before: Verdict
    after: Decision


def replay(record: Record, cache: SettingsCache) -> Replayed | None:
    """None if the record cannot be decided again. Raises ConfigError."""
    evidence = evidence_of(record)
    if evidence is None or record.rule in _OF_THE_MOMENT:
        return None
    settings = cache.get(evidence.scene.project, record.host)
    if settings.error:
        raise settings.error
    decision = decide_again(record, evidence, settings, cache)
    lets_go = not evidence.can_ask and settings.config.headless == "allow"
    action = Action(kind="unknown", cwd=record.cwd, can_ask=not lets_go)
    after = settle(action, "", decision, settings, None, budget=False)
    if record.held or record.stage == "approval":
        soft_denial = after.verdict is Verdict.DENY and after.approvable and after.stage != "budget"
        return Replayed(Verdict.DENY if soft_denial else Verdict.ASK, after)
    # Whether the budget ran out depends on what the agent did next, which a replay cannot know.
    return Replayed(Verdict.DENY if record.stage == "budget" else Verdict(judged_as(record)), after)


def decide_again(
    record: Record, evidence: Evidence, settings: Settings, cache: SettingsCache
) -> Decision:
    """What the rules and the stored scores give under `settings`."""
    footprint = cache.footprint(Caller(record.cwd, evidence.scene.home, os.environ))
    decision = settings.policy.judge(
        evidence.effects, evidence.scene, footprint, tool=record.tool, server=evidence.server
    )
    if record.model:
        decision = from_scores(json.loads(record.model), decision, settings.config)
    return replace(decision, effects=evidence.effects)

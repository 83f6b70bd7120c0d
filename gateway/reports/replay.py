"""Deciding a recorded call again, from its stored effects and scores."""

import functools
import json
import os
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

from guard_gateway.datatypes.action import Action
from guard_gateway.datatypes.decision import Decision, Verdict, strictest
from guard_gateway.datatypes.footprint import Footprint
from guard_gateway.hosts.contract import Caller
from guard_gateway.models import verdicts
from guard_gateway.models.questions import shipped_rules
from guard_gateway.pipeline.approvals import apply_approvals
from guard_gateway.pipeline.settings import Settings, SettingsCache
from guard_gateway.reports.wording import judged_as
from guard_gateway.store.evidence import Evidence, evidence_of
from guard_gateway.store.records import Record

# These rest on a moment's state, not on the call's effects.
_OF_THE_MOMENT = ("guard-failure", "limit", "repeated-call", "tool-changed")


class Replayed(NamedTuple):
    """A held or approved call counts as the stop that it was."""

    before: Verdict
    after: Decision


class Replayer:
    """Reads each project's settings once, however many records it is given."""

    def __init__(self, cache: SettingsCache) -> None:
        self._settings: Callable[[str | None, str], Settings] = functools.lru_cache(64)(cache.get)
        self._footprint: Callable[[str, str], Footprint] = functools.lru_cache(256)(
            lambda cwd, home: cache.footprint(Caller(cwd, home, os.environ))
        )

    def replay(self, record: Record) -> Replayed | None:
        """None if the record cannot be decided again. Raises ConfigError."""
        evidence = evidence_of(record)
        if evidence is None or record.rule in _OF_THE_MOMENT:
            return None
        settings = self._settings(evidence.scene.project, record.host)
        if settings.error:
            raise settings.error
        config = settings.config
        # A call is never held here, and shadow mode judges as if someone could be asked.
        lets_go = not evidence.can_ask and config.headless == "allow" and config.mode == "enforce"
        action = Action(kind="unknown", cwd=record.cwd, can_ask=not lets_go)
        decision = self.decide(record, evidence, settings)
        after = apply_approvals(action, "", decision, settings, None, budget=False)
        return Replayed(_before(record, evidence, after), after)

    def decide(self, record: Record, evidence: Evidence, settings: Settings) -> Decision:
        """What the rules and the stored scores give under `settings`."""
        footprint = self._footprint(record.cwd, evidence.scene.home)
        decision = settings.policy.judge(
            evidence.effects, evidence.scene, footprint, tool=record.tool, server=evidence.server
        )
        if record.model and decision.verdict is not Verdict.DENY:
            model = _still_asked(json.loads(record.model), decision)
            decision = verdicts.from_scores(model, decision, settings.config)
        return replace(decision, effects=evidence.effects)


def _before(record: Record, evidence: Evidence, after: Decision) -> Verdict:
    was_agreed = record.stage in ("approval", "remembered")
    # Whether the budget ran out depends on what the agent did next, which a replay cannot know.
    # Nor does an approval show whether `on_ask` had turned the question into a denial.
    if record.stage in ("budget", "on_ask") or (was_agreed and after.stage == "on_ask"):
        return Verdict.DENY
    if record.held or was_agreed:
        return strictest((Verdict.ASK, *(Verdict(each[2]) for each in evidence.findings)))
    return Verdict(judged_as(record))


def _still_asked(model: dict[str, Any], decision: Decision) -> dict[str, Any]:
    """`model` without its answers to the shipped questions, if a rule now settles the call."""
    if verdicts.is_open(verdicts.after_consent(model.get("consent", {}), decision)):
        return model
    scores = model.get("probabilities", {}).items()
    return model | {"probabilities": {rule: p for rule, p in scores if rule not in shipped_rules()}}

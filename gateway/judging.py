"""The way of one call through guard.

effects → rules → models → approvals → `on_ask` and the budget → `headless` → `mode` → the record
"""

from collections.abc import Iterable
from contextlib import nullcontext
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from guard_gateway import aftermath
from guard_gateway.action import Action
from guard_gateway.assessment import Context, assess, find_effects, with_cargo
from guard_gateway.decision import Decision, Finding, Verdict
from guard_gateway.failure import failed
from guard_gateway.identity import fingerprint
from guard_gateway.limits import DECISION_DEADLINE
from guard_gateway.memory import Fact
from guard_gateway.settlement import settle
from guard_gateway.store import records
from guard_gateway.store.database import Store
from guard_gateway.store.evidence import content_of, record_of
from guard_gateway.twins import join_twin

if TYPE_CHECKING:
    from guard_gateway.models.tier import ModelTier


class Terms(NamedTuple):
    """What guard may do for one call.

    Attributes:
        store: For approvals and counts; None if nothing is kept.
        records: Whether the decision goes into the record.
        lifts: False while a plugin is broken, since its rules might have stopped the call.
        started: When the call came, on `time.monotonic()`.
    """

    store: Store | None
    records: bool
    budget: bool
    models: "ModelTier | None"
    lifts: bool
    shadow: bool
    started: float


class Judging:
    """One call's steps: `weigh`, then `conclude`."""

    def __init__(self, action: Action, context: Context, terms: Terms) -> None:
        self._action = action
        self._context = context
        self._config = context.settings.config
        self._session = context.session
        self._terms = terms
        self._facts: tuple[Fact, ...] = ()

    def weigh(self, findings: Iterable[Finding]) -> Decision:
        """Rules, then models. It changes nothing, and a failure is in the decision."""
        decision = None
        try:
            effects, facts = find_effects(self._action, self._context)
            decision = assess(self._action, effects, self._context, findings)
            decision = self._reviewed(decision)
        except Exception as error:
            return failed(error, decision)
        self._facts = facts
        return decision

    def conclude(self, decision: Decision) -> Decision:
        """Settle and record in one transaction, so that racing calls lose no count."""
        action, config, terms = self._action, self._config, self._terms
        store, identity = terms.store, fingerprint(action)
        keeps_content = config.log.keeps_content
        # Redacting can be slow, so it is done before the store is locked.
        wanted = keeps_content and terms.records
        content = content_of(action, self._context.scene, decision.effects) if wanted else None
        with store.transaction() if store else nullcontext():
            twin = store and join_twin(store, action, identity, decision, config)
            decision = self._for_host(twin or self._settled(decision, identity))
            if store and terms.records and twin is None:
                record = record_of(action, identity, decision, content, terms.started)
                decision = replace(decision, id=records.add(store, record, config.log.keep_days))
            kept = aftermath.to_remember(action, decision, self._facts, self._session.memory)
            self._session.keep(
                kept if keeps_content else with_cargo(kept, self._context), content=keeps_content
            )
        return decision

    def _reviewed(self, decision: Decision) -> Decision:
        action, models = self._action, self._terms.models
        if not models or self._context.settings.error or not models.is_on(self._config, action):
            return decision
        said = None if action.agent else action.user_message or self._session.user_message()
        return models.review(
            replace(action, user_message=said),
            decision,
            self._config,
            self._context.scene,
            self._terms.started + DECISION_DEADLINE,
        )

    def _settled(self, decision: Decision, identity: str) -> Decision:
        # Shadow mode holds, spends and counts nothing.
        shadow = self._terms.shadow
        return settle(
            replace(self._action, can_ask=True) if shadow else self._action,
            identity,
            decision,
            self._context.settings,
            None if shadow else self._terms.store,
            budget=self._terms.budget,
        )

    def _for_host(self, decision: Decision) -> Decision:
        """The decision under `mode` and `auto_approve`."""
        action = self._action
        if self._terms.shadow:
            return unsettled(action, decision, shadow=True)
        if not action.can_lift:
            return replace(decision, lifts_prompt=False)
        if not (self._config.auto_approve and self._terms.lifts):
            return decision
        # What only a model vouches for may be outbound, which flagged text may have prompted.
        # So may any MCP call, since its arguments go to a server.
        maybe_outbound = decision.stage != "rules" or action.kind == "mcp"
        if maybe_outbound and self._session.memory.recall("flagged") is not None:
            return decision
        return replace(decision, lifts_prompt=decision.verdict is Verdict.ALLOW)


def unsettled(action: Action, decision: Decision, *, shadow: bool) -> Decision:
    """What the host is told of a decision that is neither held nor counted."""
    if shadow:
        stage = "mode" if decision.verdict.stops else decision.stage
        would = decision.would or decision.verdict
        return replace(
            decision, verdict=Verdict.DEFER, would=would, stage=stage, lifts_prompt=False
        )
    if decision.verdict is Verdict.ASK and not action.can_ask:
        return replace(decision, verdict=Verdict.DENY)
    return decision

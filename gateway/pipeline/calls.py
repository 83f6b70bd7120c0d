"""The steps that one call takes through guard, in `decide_call`."""

from collections.abc import Iterable
from contextlib import nullcontext
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from guard_gateway.config.errors import StoreError
from guard_gateway.config.in_force import all_rules
from guard_gateway.config.schema import policy_hash
from guard_gateway.datatypes.action import Action
from guard_gateway.datatypes.decision import Decision, Finding, Verdict
from guard_gateway.datatypes.effects import Effect, Kind
from guard_gateway.datatypes.facts import Fact
from guard_gateway.datatypes.failure import failed
from guard_gateway.datatypes.fingerprints import fingerprint
from guard_gateway.datatypes.limits import DECISION_DEADLINE
from guard_gateway.pipeline import answers
from guard_gateway.pipeline.approvals import apply_approvals, strict
from guard_gateway.pipeline.assessment import assess, find_effects, with_data_kinds
from guard_gateway.pipeline.binding import Binding, binding_of
from guard_gateway.pipeline.context import Context
from guard_gateway.pipeline.duplicate_calls import join_duplicate
from guard_gateway.pipeline.grants import Offer, apply_remembered, keep_offer, with_session_rules
from guard_gateway.pipeline.only_copies import mark_unheld
from guard_gateway.pipeline.session_updates import to_remember
from guard_gateway.store import records
from guard_gateway.store.database import Store
from guard_gateway.store.evidence import content_of, record_of
from guard_gateway.store.holds import any_approved

if TYPE_CHECKING:
    from guard_gateway.models.tier import ModelTier
    from guard_gateway.pipeline.checkpointing import Before, CallCheckpoints

_ANYTHING = Effect(Kind.UNKNOWN)


class CallOptions(NamedTuple):
    """What guard may do for one call.

    Attributes:
        store: For approvals and counts; None if nothing is kept.
        records: Whether the decision goes into the record.
        lifts: False while a plugin is broken, since its rules might have stopped the call.
        is_probe: The call is the sample of `guard setup`, which leaves no trace.
        started: When the call came, on `time.monotonic()`.
        checkpoints: None if the call is only being checked.
    """

    store: Store | None
    records: bool
    budget: bool
    models: "ModelTier | None"
    lifts: bool
    shadow: bool
    is_probe: bool
    started: float
    checkpoints: "CallCheckpoints | None" = None


def decide_call(
    action: Action,
    context: Context,
    options: CallOptions,
    findings: Iterable[Finding] = (),
    error: BaseException | None = None,
) -> Decision:
    """What the host is to do with a call. With an `error`, the call is refused. It never raises."""
    decision = Decision(verdict=Verdict.DEFER)
    facts: tuple[Fact, ...] = ()
    before: Before | None = None
    try:
        if error is None:
            context = with_session_rules(action, context, options.store)
            effects, found = find_effects(action, context)
            decision = assess(action, effects, context, findings)
            before = _checkpoint(action, decision, context, options)
            if (marked := mark_unheld(effects, context, before)) != effects:
                decision = assess(action, marked, context, findings)
            decision = _ask_models(action, decision, context, options)
            facts = found
        else:
            decision = _salvage(action, context)
    except Exception as crash:
        decision = failed(crash, decision if decision.effects else _salvage(action, context))
    if decision.is_failure and before is None:
        # A person may let it run, and then nothing is known of what it does.
        before = _checkpoint(action, replace(decision, effects=(_ANYTHING,)), context, options)
    if problem := error or context.trouble or context.settings.error:
        decision = failed(problem, decision)
    final, subject = _conclude(action, decision, facts, context, options)
    if before and options.checkpoints and final.verdict is not Verdict.DENY:
        options.checkpoints.attach(before, action, final, subject, context)
    return final


def _conclude(
    action: Action,
    decision: Decision,
    facts: tuple[Fact, ...],
    context: Context,
    options: CallOptions,
) -> tuple[Decision, str]:
    """The decision after approvals, budget and mode, recorded; and the redacted call."""
    config, store = context.settings.config, options.store
    if options.is_probe or isinstance(context.trouble, StoreError):
        return without_store(action, decision, shadow=options.shadow), ""
    try:
        identity = fingerprint(action)
        # Redacting can be slow, so it is done before the store is locked.
        wanted = config.log.keeps_content and options.records
        content = content_of(action, context.scene, decision.effects) if wanted else None
        binding = (
            binding_of(action, identity, decision)
            if _binds(action, decision, context, options)
            else None
        )
        eased, offer = _apply_remembered(action, decision, context, options)
        # One transaction, so that racing calls lose no count.
        with store.transaction() if store else nullcontext():
            duplicate = store and join_duplicate(store, action, identity, eased, config)
            final = duplicate or _apply_approvals(
                action, identity, eased, context, options, binding, offer
            )
            final = _apply_mode(action, final, context, options)
            if final.verdict is Verdict.ASK and offer.keys:
                final = replace(final, reason=final.reason + offer.promise, remembers=offer.about)
            if store and options.records and not duplicate:
                record = record_of(action, identity, final, content, options.started)
                record = record._replace(policy=policy_hash(config))
                exports = bool(config.export.endpoint)
                added = records.add(store, record, config.log.keep_days, keep_unsent=exports)
                final = replace(final, id=added)
                keep_offer(action, final, offer, store, config.log.keeps_content)
                answers.expect(store, action, final)
            _remember(action, final, facts, context)
    except Exception as crash:
        return without_store(action, failed(crash, decision), shadow=options.shadow), ""
    return final, content.subject if content else ""


def without_store(action: Action, decision: Decision, *, shadow: bool) -> Decision:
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


def _checkpoint(
    action: Action, decision: Decision, context: Context, options: CallOptions
) -> "Before | None":
    """It comes before the last word on a call, since what it cannot hold may have to be asked."""
    may_run = decision.verdict is not Verdict.DENY or decision.approvable or options.shadow
    if not (options.checkpoints and may_run):
        return None
    return options.checkpoints.before(action, decision.effects, context)


def _salvage(action: Action, context: Context) -> Decision:
    try:
        from guard_gateway.pipeline.salvage import salvage
    except Exception:
        return Decision(verdict=Verdict.DEFER)
    return salvage(action, context)


def _binds(action: Action, decision: Decision, context: Context, options: CallOptions) -> bool:
    """Whether the call could be held, or could spend an approval."""
    config = context.settings.config
    stopped = strict(decision, config).approvable
    if not stopped or options.store is None or options.shadow:
        return False
    is_denied = decision.verdict is Verdict.DENY or config.on_ask == "deny"
    return not action.can_ask or is_denied or any_approved(options.store)


def _apply_remembered(
    action: Action, decision: Decision, context: Context, options: CallOptions
) -> tuple[Decision, Offer]:
    store = options.store if options.records and not options.shadow else None
    eased, offer = apply_remembered(action, decision, context, store)
    if eased.stage == "remembered" and eased.verdict is Verdict.DEFER:
        # The models had no say while a rule asked.
        eased = _ask_models(action, eased, context, options)
    return eased, offer


def _ask_models(
    action: Action, decision: Decision, context: Context, options: CallOptions
) -> Decision:
    models, config = options.models, context.settings.config
    if not models or context.settings.error or not models.is_on(config, action):
        return decision
    said = None if action.agent else action.user_message or context.session.user_message()
    deadline = options.started + DECISION_DEADLINE
    return models.review(
        replace(action, user_message=said), decision, config, context.scene, deadline
    )


def _apply_approvals(
    action: Action,
    identity: str,
    decision: Decision,
    context: Context,
    options: CallOptions,
    binding: Binding | None,
    offer: Offer,
) -> Decision:
    # Shadow mode holds, spends and counts nothing.
    return apply_approvals(
        replace(action, can_ask=True) if options.shadow else action,
        identity,
        decision,
        context.settings,
        None if options.shadow else options.store,
        budget=options.budget,
        binding=binding,
        promise=offer.promise,
    )


def _apply_mode(
    action: Action, decision: Decision, context: Context, options: CallOptions
) -> Decision:
    """The decision under `mode` and `auto_approve`."""
    if options.shadow:
        return without_store(action, decision, shadow=True)
    if not action.can_lift:
        return replace(decision, lifts_prompt=False)
    if not (context.settings.config.auto_approve and options.lifts):
        return decision
    # What only a model vouches for may be outbound, which flagged text may have prompted.
    # So may any MCP call, since its arguments go to a server.
    is_allowed = decision.verdict is Verdict.ALLOW
    maybe_outbound = decision.stage != "rules" or action.kind == "mcp" or not is_allowed
    if maybe_outbound and context.session.memory.recall("flagged") is not None:
        return decision
    return replace(decision, lifts_prompt=is_allowed or _lifts_defer(decision, context))


def _lifts_defer(decision: Decision, context: Context) -> bool:
    """Not for a question that nobody could answer, nor for what a rule leaves to the host."""
    config = context.settings.config
    if config.on_defer != "allow" or decision.verdict is not Verdict.DEFER:
        return False
    if decision.stage in ("headless", "failure") or any(f.verdict.stops for f in decision.findings):
        return False
    defers = any(rule.verdict == "defer" for rule in all_rules(config))
    return not (defers and decision.deferred != decision.unruled)


def _remember(
    action: Action, decision: Decision, facts: tuple[Fact, ...], context: Context
) -> None:
    kept = to_remember(action, decision, facts, context.session.memory)
    content = context.settings.config.log.keeps_content
    context.session.keep(kept if content else with_data_kinds(kept, context), content=content)

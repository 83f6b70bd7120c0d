"""From what rules and models found to what the host is told: approvals, budget and `headless`."""

from dataclasses import replace

from guard_gateway.config.schema import Config, is_locked
from guard_gateway.datatypes.action import Action
from guard_gateway.datatypes.decision import BY_POLICY, Decision, Finding, Verdict
from guard_gateway.datatypes.fingerprints import digest, whole_call
from guard_gateway.datatypes.limits import MAX_COMMAND
from guard_gateway.pipeline.binding import Binding, all_harms, binding_of
from guard_gateway.pipeline.budget import charge, count_call, is_stuck
from guard_gateway.pipeline.settings import Settings
from guard_gateway.store import holds
from guard_gateway.store.database import Store
from guard_gateway.store.evidence import cleaner_of
from guard_gateway.store.tallies import Tally, read_tally, write_tally

STRICT = Finding(
    "strict-mode",
    "soft",
    Verdict.ASK,
    "This call is not known to be routine, and guard is in strict mode.",
)


def apply_approvals(
    action: Action,
    fingerprint: str,
    decision: Decision,
    settings: Settings,
    store: Store | None,
    *,
    budget: bool,
    binding: Binding | None = None,
    promise: str = "",
) -> Decision:
    """The decision under `enforce` or `strict`. With no store, nothing is held or counted.

    `promise` is what whoever approves a held call is told besides.
    """
    config = settings.config
    tally = None
    if store and budget and action.session:
        tally = count_call(read_tally(store, action), digest(fingerprint, action.tool))
        if not decision.verdict.stops and is_stuck(tally, action, decision, config.budget):
            stuck = settings.policy.finding("repeated-call", str(tally.repeats))
            decision = decision.with_finding(stuck) if stuck else decision
    # An approval is spent even where its yes is remembered, since only it lifts the host's prompt.
    stopped = decision.approvable or _needs_strict(decision, config) or binding is not None
    found = decision
    may_approve = not is_locked(config, "approve")
    if store and stopped and may_approve and _spends(store, binding, action, fingerprint, decision):
        decision = replace(decision, verdict=Verdict.ALLOW, stage="approval", lifts_prompt=True)
    tally, decision = _on_ask(tally, decision, config)
    decision = _credited(strict(_headless(action, decision, config), config), action, config)
    if store and tally:
        write_tally(store, action, _after(tally, action, decision))
    unanswered = decision.verdict is Verdict.ASK and not action.can_ask
    # No dialog opens for a denial by a model or by `on_ask`, but a person can approve it.
    if unanswered or (decision.approvable and decision.verdict is Verdict.DENY):
        binding = binding or (binding_of(action, fingerprint, found) if store else None)
        exact = binding.exact if binding else ""
        return _hold(action, exact, decision, config, store if may_approve else None, promise)
    return decision


def _spends(
    store: Store, binding: Binding | None, action: Action, fingerprint: str, decision: Decision
) -> bool:
    if not holds.any_approved(store):
        return False
    exact, coarse = binding or binding_of(action, fingerprint, decision)
    return holds.spend(store, exact) or holds.spend(store, coarse, if_shown=decision.reason)


def _on_ask(
    tally: Tally | None, decision: Decision, config: Config
) -> tuple[Tally | None, Decision]:
    if config.on_ask != "deny" or not decision.approvable or decision.is_failure:
        return tally, decision
    if decision.verdict is Verdict.ASK:
        decision = replace(decision, verdict=Verdict.DENY, stage="on_ask")
    return charge(tally, decision, config.budget) if tally else (None, decision)


def _headless(action: Action, decision: Decision, config: Config) -> Decision:
    covered = decision.stage != "budget" and not (decision.is_failure or action.always_hold)
    if decision.verdict is Verdict.ASK and covered and not action.can_ask:
        lets_go = config.headless == "allow" and config.mode != "strict"
        if config.managed and any(each.managed for each in decision.findings):
            lets_go = lets_go and config.managed.config.headless == "allow"
        return replace(decision, verdict=Verdict.DEFER, stage="headless") if lets_go else decision
    return decision


def _credited(decision: Decision, action: Action, config: Config) -> Decision:
    """Says so if it is a key of the managed policy that makes this a stop, or a denial."""
    managed = config.managed
    if not (managed and decision.verdict.stops) or decision.is_failure:
        return decision
    is_held = not action.can_ask or decision.stage == "on_ask"
    decided = (
        ("mode",) in managed.overruled,
        decision.stage == "on_ask" and managed.config.on_ask == "deny",
        decision.stage == "mode" and managed.config.mode == "strict",
        decision.stage in ("classifier", "judge") and ("classifier", "provider") in managed.keys,
        not action.can_ask and ("headless",) in managed.overruled,
        is_held and "approve" in managed.locked,
    )
    if not any(decided) or BY_POLICY in decision.reason:
        return decision
    return replace(decision, reason=f"{decision.reason} {BY_POLICY}")


def _needs_strict(decision: Decision, config: Config) -> bool:
    return config.mode == "strict" and decision.verdict is Verdict.DEFER


def strict(decision: Decision, config: Config) -> Decision:
    """In strict mode, an `ask` in place of `defer`."""
    if not _needs_strict(decision, config):
        return decision
    return replace(decision.with_finding(STRICT), stage="mode")


def _after(tally: Tally, action: Action, decision: Decision) -> Tally:
    # A person who was asked about a repeat, or approved it, is not asked again at the next one.
    seen = decision.stage == "approval" or (decision.verdict is Verdict.ASK and action.can_ask)
    if decision.rule == "repeated-call" and seen:
        tally = tally._replace(repeats=0)
    return tally if decision.verdict.stops else tally._replace(in_a_row=0)


def _hold(
    action: Action,
    binding: str,
    decision: Decision,
    config: Config,
    store: Store | None,
    promise: str,
) -> Decision:
    stage = "headless" if decision.stage == "rules" else decision.stage
    # Nobody can review a command that is too long for guard, and it would fill the store.
    if store is None or len(action.command.encode(errors="replace")) > MAX_COMMAND:
        return replace(decision, verdict=Verdict.DENY, stage=stage)
    call = whole_call(action)
    why = all_harms(decision) + promise
    shown = holds.Shown(cleaner_of(call, decision.effects)(call), action.cwd, why)
    key = "" if config.log.keeps_content else digest("seal", whole_call(action), action.cwd)[:16]
    held = holds.hold(store, binding, action.host, decision.rule or "", shown, key)
    reason = (
        f"{decision.reason} The call is held. If it is needed, tell the user to run "
        f"`guard approve {held}` in a terminal of their own, then repeat it unchanged."
    )
    return replace(decision, verdict=Verdict.DENY, stage=stage, held=held, reason=reason)

"""From what rules and models found to what the host is told: approvals, budget and `headless`."""

from dataclasses import replace

from guard_gateway.action import Action
from guard_gateway.budget import charge, count_call, is_stuck
from guard_gateway.config.schema import Config
from guard_gateway.decision import Decision, Finding, Verdict
from guard_gateway.identity import digest, whole_call
from guard_gateway.limits import MAX_COMMAND
from guard_gateway.screening.secrets import redact
from guard_gateway.settings import Settings
from guard_gateway.store import holds
from guard_gateway.store.database import Store
from guard_gateway.store.tallies import Tally, read_tally, write_tally

STRICT = Finding(
    "strict-mode",
    "soft",
    Verdict.ASK,
    "This call is not known to be routine, and guard is in strict mode.",
)


def settle(
    action: Action,
    fingerprint: str,
    decision: Decision,
    settings: Settings,
    store: Store | None,
    *,
    budget: bool,
) -> Decision:
    """The decision under `enforce` or `strict`. With no store, nothing is held or counted."""
    config = settings.config
    tally = None
    if store and budget and action.session:
        tally = count_call(read_tally(store, action), digest(fingerprint, action.tool))
        if not decision.verdict.stops and is_stuck(tally, action, decision, config.budget):
            stuck = settings.policy.finding("repeated-call", str(tally.repeats))
            decision = decision.with_finding(stuck) if stuck else decision
    stopped = decision.approvable or _needs_strict(decision, config)
    binding = _binding(action, fingerprint, decision) if stopped else ""
    if store and stopped and holds.spend(store, binding):
        decision = replace(decision, verdict=Verdict.ALLOW, stage="approval", lifts_prompt=True)
    # A model's denial is soft: no dialog opens for it, but a person can approve it.
    soft_denial = decision.approvable and decision.verdict is Verdict.DENY
    tally, decision = _on_ask(tally, decision, config)
    decision = strict(_headless(action, decision, config), config)
    if store and tally:
        write_tally(store, action, _after(tally, action, decision))
    unanswered = decision.verdict is Verdict.ASK and not action.can_ask
    if unanswered or (soft_denial and decision.verdict is Verdict.DENY):
        return _hold(action, binding, decision, config, store)
    return decision


def _on_ask(
    tally: Tally | None, decision: Decision, config: Config
) -> tuple[Tally | None, Decision]:
    if config.on_ask != "deny" or not decision.approvable or decision.is_failure:
        return tally, decision
    if decision.verdict is Verdict.ASK:
        decision = replace(decision, verdict=Verdict.DENY, stage="budget")
    return charge(tally, decision, config.budget) if tally else (None, decision)


def _headless(action: Action, decision: Decision, config: Config) -> Decision:
    covered = decision.stage != "budget" and not (decision.is_failure or action.always_hold)
    if decision.verdict is Verdict.ASK and covered and not action.can_ask:
        lets_go = config.headless == "allow" and config.mode != "strict"
        return replace(decision, verdict=Verdict.DEFER, stage="headless") if lets_go else decision
    return decision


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


def _binding(action: Action, fingerprint: str, decision: Decision) -> str:
    """The exact call and cwd, and its harms: a script that has changed since is another call."""
    harms = sorted({(f.rule, f.effect.target if f.effect else "") for f in decision.findings})
    tool = (action.server, action.tool) if action.kind == "mcp" else ()
    return digest(fingerprint, tool, action.cwd, harms)


def _hold(
    action: Action, binding: str, decision: Decision, config: Config, store: Store | None
) -> Decision:
    stage = "headless" if decision.stage == "rules" else decision.stage
    # Nobody can review a command that is too long for guard, and it would fill the store.
    if store is None or len(action.command.encode(errors="replace")) > MAX_COMMAND:
        return replace(decision, verdict=Verdict.DENY, stage=stage)
    shown = holds.Shown(redact(whole_call(action)), action.cwd, decision.reason)
    key = "" if config.log.keeps_content else digest("seal", whole_call(action), action.cwd)[:16]
    held = holds.hold(store, binding, action.host, decision.rule or "", shown, key)
    reason = (
        f"{decision.reason} The call is held. If it is needed, tell the user to run "
        f"`guard approve {held}` in a terminal of their own, then repeat it unchanged."
    )
    return replace(decision, verdict=Verdict.DENY, stage=stage, held=held, reason=reason)

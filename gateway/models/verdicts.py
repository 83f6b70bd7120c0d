"""From what the models said to a verdict. It is pure, so stored scores can be decided again."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from guard_gateway.config.model_schema import Thresholds
from guard_gateway.config.schema import Config
from guard_gateway.datatypes.decision import (
    Decision,
    Finding,
    Stage,
    Tier,
    Verdict,
    decide,
    strictest,
)
from guard_gateway.datatypes.effects import Effect, Kind, Trait
from guard_gateway.models.questions import is_hard, shipped_rules

LOOKS = frozenset({Kind.NOTHING, Kind.READ, Kind.FETCH, Kind.QUERY})
# The local rules know these by kind, but not what they mean for the system at the other end.
_FAR_REACHING = frozenset({Kind.SEND, Kind.REMOTE, Kind.DATA, Kind.RUN_FOREIGN})
_ROUTINE = frozenset({Trait.ORDINARY, Trait.LOCAL, Trait.LOCKED, Trait.OWN})
_SAFER = "Find a safer way, or ask the user; do not rephrase the call to get it through."


def unclear_effects(decision: Decision) -> list[Effect]:
    """The effects whose harm the local rules left open, as opposed to leaving it to the user."""
    return list(filter(_is_unclear, decision.unruled))


def is_open(decision: Decision) -> bool:
    """Whether the shipped questions have a say. With a finding, a rule or the user has spoken."""
    is_deferred = decision.verdict is Verdict.DEFER and not decision.findings
    return is_deferred and bool(unclear_effects(decision))


def _is_unclear(effect: Effect) -> bool:
    if effect.kind in _FAR_REACHING:
        return _ROUTINE.isdisjoint(effect.traits)
    unresolved = Trait.UNRESOLVED in effect.traits and effect.kind not in LOOKS
    return unresolved or effect.kind is Kind.UNKNOWN


def thresholds_for(model: Mapping[str, Any], config: Config) -> Thresholds:
    return config.classifier.thresholds.get(model.get("provider", "")) or Thresholds()


def rules_over_threshold(model: Mapping[str, Any], config: Config) -> list[str]:
    """The rules that stop the call, the likeliest first."""
    scores, least = model.get("probabilities", {}), thresholds_for(model, config).ask
    return sorted((rule for rule in scores if scores[rule] >= least), key=lambda r: -scores[r])


def clearable(decision: Decision) -> list[Finding]:
    """The local stops, if consent could clear them all; clearing some would change nothing."""
    stops = [finding for finding in decision.findings if finding.verdict.stops]
    return stops if all(map(_takes_consent, stops)) else []


def _takes_consent(finding: Finding) -> bool:
    """Nobody can have asked for exactly a target that is unknown: it may be the default branch."""
    is_known = not finding.effect or Trait.UNRESOLVED not in finding.effect.traits
    return finding.consent and finding.tier == "soft" and is_known


def from_scores(model: Mapping[str, Any], decision: Decision, config: Config) -> Decision:
    """The local `decision`, after what the models said, as `Decision.model` keeps it."""
    if not model:
        return decision
    decision = after_consent(model.get("consent", {}), replace(decision, model=model))
    if "failure" in model:
        return _failed(model, decision, config)
    fired = rules_over_threshold(model, config)
    review = model.get("judge", {})
    overturned = review.get("outcome") == "overturned" and set(fired) <= set(review["rules"])
    if fired and not overturned:
        said = review.get("reason", "") if review.get("outcome") == "confirmed" else ""
        findings = [_finding(rule, model, config, said) for rule in fired]
        return _with(decision, findings, "classifier")
    if fired:
        note = f"The judge overturned {', '.join(fired)} ({review['basis']})."
        decision = replace(decision, notes=(*decision.notes, note))
    is_cleared = not shipped_rules().keys().isdisjoint(model.get("probabilities", ()))
    # An install or a push stays the user's to choose, whatever it is chained to.
    is_cleared = is_cleared and len(unclear_effects(decision)) == len(decision.deferred)
    if is_cleared and decision.verdict is Verdict.DEFER and _may_allow(decision):
        stage: Stage = "judge" if fired or decision.stage == "judge" else "classifier"
        reason = (
            "The judge let this through." if stage == "judge" else "The classifier saw no harm."
        )
        return replace(decision, verdict=Verdict.ALLOW, rule=None, reason=reason, stage=stage)
    return decision


def after_consent(consent: Mapping[str, Any], decision: Decision) -> Decision:
    """`decision` without the soft findings that the person asked for."""
    stops = clearable(decision)
    cleared = consent.get("rules", ()) if consent.get("outcome") == "overturned" else ()
    if not stops or any(finding.rule not in cleared for finding in stops):
        return decision
    # The person asked for those commands, not for whatever was chained to them.
    asked_for = {finding.effect.command for finding in stops if finding.effect}
    others = tuple(effect for effect in decision.deferred if effect.command not in asked_for)
    rest = tuple(finding for finding in decision.findings if finding not in stops)
    whole = not others and _may_allow(decision)
    reason = "The judge found that the user asked for this."
    return replace(
        decision,
        verdict=strictest((Verdict.ALLOW if whole else Verdict.DEFER, *(f.verdict for f in rest))),
        rule=None,
        reason=reason,
        deferred=others,
        unruled=tuple(effect for effect in decision.unruled if effect.command not in asked_for),
        findings=rest,
        notes=(*decision.notes, f"{reason} That cleared {', '.join(cleared)}."),
        stage="judge",
    )


def _may_allow(decision: Decision) -> bool:
    """A model cannot know where a relative path leads when guard does not."""
    unsure = any(e.kind is Kind.DELETE and Trait.UNSURE_CWD in e.traits for e in decision.effects)
    return not unsure and not any(each.verdict is Verdict.DEFER for each in decision.findings)


def _finding(rule: str, model: Mapping[str, Any], config: Config, judge_said: str) -> Finding:
    probability = model["probabilities"][rule]
    verdict = Verdict.DENY if probability >= thresholds_for(model, config).deny else Verdict.ASK
    if rule in shipped_rules():
        harm = shipped_rules()[rule]["harm"]
    else:
        text = model.get("rules", {}).get(rule)
        harm = f"This may break the user's rule: {text!r}." if text else "This may break a rule."
    harm = f"{harm} (Classifier: {probability:.2f}.) {judge_said}".strip()
    tier: Tier = "user" if is_hard(rule) else "soft"
    return Finding(rule, tier, verdict, harm, _SAFER, consent=not is_hard(rule))


def _failed(model: Mapping[str, Any], decision: Decision, config: Config) -> Decision:
    harm = f"The classifier gave no answer ({model['failure']}). {model.get('problem', '')}".strip()
    verdict = Verdict(config.classifier.on_failure)
    if verdict.stops:
        return _with(decision, [Finding("model-failure", "failure", verdict, harm)], "classifier")
    decision = replace(decision, notes=(*decision.notes, harm))
    if decision.verdict.stops:
        return decision
    return replace(decision, verdict=Verdict.DEFER, reason=harm, stage="classifier")


def _with(decision: Decision, findings: list[Finding], stage: Stage) -> Decision:
    """A local finding keeps its place unless one of `findings` is stricter."""
    new = decide((*decision.findings, *findings), decision.verdict)
    if new.verdict is decision.verdict:
        return replace(decision, findings=new.findings)
    changed = replace(decision, verdict=new.verdict, rule=new.rule, reason=new.reason)
    return replace(changed, findings=new.findings, stage=stage)

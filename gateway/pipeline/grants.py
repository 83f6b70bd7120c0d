"""Applies what a person has granted to a session: rules from `guard allow`, and remembered yeses.

Both pass `Policy.may_clear`, as do the rules in config files, so that one test overrules them all.
"""

from dataclasses import replace
from typing import NamedTuple

from guard_gateway.config.in_force import rules_in_force
from guard_gateway.datatypes.action import Action
from guard_gateway.datatypes.decision import PROMISE, Decision, Finding, Verdict, decide
from guard_gateway.datatypes.effects import Effect, Kind, Trait
from guard_gateway.pipeline.context import Context
from guard_gateway.redaction.secrets import redact
from guard_gateway.store import grants
from guard_gateway.store.database import Store
from guard_gateway.store.evidence import cleaner_of

# More than a dialog can name is more than a person has agreed to.
_MOST_TARGETS = 4
_ONLY_LOOKS = (Kind.NOTHING, Kind.READ, Kind.QUERY, Kind.FETCH)


class Offer(NamedTuple):
    """What a yes to a call would cover for the rest of its session."""

    about: str = ""
    keys: tuple[str, ...] = ()

    @property
    def promise(self) -> str:
        """For the person, before they answer."""
        said = f" {PROMISE} guard will not ask again in this session about {self.about}."
        return said if self.keys else ""


def with_session_rules(action: Action, context: Context, store: Store | None) -> Context:
    """`context` with the rules that `guard allow --session` has added."""
    if store is None or not action.session or context.trouble or context.settings.error:
        return context
    found = grants.session_rules(store, action.host, action.session)
    if not found or not (rules := rules_in_force(found, context.scene.project)):
        return context
    settings = context.settings
    config = replace(settings.config, rules=(*settings.config.rules, *rules))
    policy = settings.policy.under(config)
    return context._replace(settings=settings._replace(config=config, policy=policy))


def apply_remembered(
    action: Action, decision: Decision, context: Context, store: Store | None
) -> tuple[Decision, Offer]:
    """`decision` less the findings that an earlier yes covers, and the offer for the rest."""
    config, policy = context.settings.config, context.settings.policy
    is_open = decision.approvable and not decision.is_failure and not action.always_hold
    if not (store and action.session and config.remember and is_open):
        return decision, Offer()
    from guard_gateway.pipeline.targets import target_of

    # A list, since equal findings may differ in the folder that their commands run in.
    covered: list[tuple[Finding, str]] = []
    wanted: dict[str, list[str]] = {}
    for finding in filter(policy.may_clear, decision.findings):
        if target := target_of(finding, action, decision.effects, context.scene):
            for name in target.names:
                keys = target.keys(name)
                yeses = [grants.recall(store, action.host, action.session, key) for key in keys]
                if all(yeses):
                    covered.append((finding, str(yeses[-1])))
                    break
            else:
                about = f"{target.about} ({finding.rule})"
                wanted.setdefault(about, []).extend(target.keys(target.names[0]))
    offer = Offer()
    if 0 < len(wanted) <= _MOST_TARGETS:
        about = redact(cleaner_of(action.command, decision.effects)(" and ".join(wanted)))
        offer = Offer(about, tuple(dict.fromkeys(k for keys in wanted.values() for k in keys)))
    return (_without(decision, covered) if covered else decision), offer


def keep_offer(action: Action, final: Decision, offer: Offer, store: Store, content: bool) -> None:
    """Keep `offer` until the question in `final` is answered. An approval has answered it."""
    if not (offer.keys and final.id):
        return
    grant = grants.Grant(final.id, action.host, action.session, offer.about if content else "")
    if final.stage == "approval":
        grants.remember(store, grant, offer.keys)
    elif final.held:
        grants.offer(store, f"held {final.held.split('-')[0]}", grant, offer.keys)
    elif final.verdict is Verdict.ASK:
        grants.offer(store, final.id, grant, offer.keys)


def _without(decision: Decision, yeses: list[tuple[Finding, str]]) -> Decision:
    from guard_gateway.pipeline.targets import machine_of

    covered = [finding for finding, _ in yeses]
    left = [each for each in decision.findings if not any(each is other for other in covered)]
    # A program that guard does not know is still not vouched for.
    cleared = {f.effect for f in covered if f.effect and f.effect.kind is not Kind.UNKNOWN}
    cleared -= {each.effect for each in left}
    machines = {machine_of(f.effect) for f in covered if f.effect} - {None}

    def is_open(effect: Effect) -> bool:
        is_there = Trait.ELSEWHERE in effect.traits or effect.command[:1] == ("ssh",)
        looks = effect.kind in _ONLY_LOOKS and is_there and machine_of(effect) in machines
        is_the_users = effect not in decision.unruled
        return (
            is_the_users or Trait.AFTER_FLAGGED in effect.traits or not (looks or effect in cleared)
        )

    deferred = tuple(filter(is_open, decision.deferred))
    notes = (f"Your yes to decision {yes} covers `{each.rule}`." for each, yes in yeses)
    eased = decide(
        left,
        Verdict.DEFER if deferred else Verdict.ALLOW,
        effects=decision.effects,
        deferred=deferred,
        unruled=tuple(filter(is_open, decision.unruled)),
        notes=tuple(dict.fromkeys((*decision.notes, *notes))),
        model=decision.model,
    )
    if eased.verdict.stops:
        return replace(eased, stage=decision.stage)
    return replace(eased, rule=decision.rule, stage="remembered")

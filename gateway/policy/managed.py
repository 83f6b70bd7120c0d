"""Judges a call under the managed policy alone, so that nothing of the user's can outrank it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Protocol

from guard_gateway.config.schema import Config, ManagedPolicy, UserRule
from guard_gateway.datatypes.decision import Decision, Finding, Verdict, decide, strictest
from guard_gateway.datatypes.effects import Effect, Kind
from guard_gateway.policy import user_rules
from guard_gateway.policy.rule_limits import within_limits
from guard_gateway.policy.unread import is_past_limit
from guard_gateway.workspace.folders import Scene
from guard_gateway.workspace.globs import name_matches
from guard_gateway.workspace.places import matches_any

if TYPE_CHECKING:
    from guard_gateway.datatypes.footprint import Footprint

_STRICT = Finding(
    "strict-mode",
    "soft",
    Verdict.ASK,
    "This call is not known to be routine, and guard is in strict mode.",
)


class Judging(Protocol):
    def judge(
        self, effects: Sequence[Effect], scene: Scene, footprint: "Footprint"
    ) -> Decision: ...


class Floor:
    """The least that a decision must be. `compile_config` gives the rules under a config."""

    def __init__(self, managed: ManagedPolicy, compile_config: Callable[[Config], Judging]) -> None:
        self._managed = managed
        config = self._config = managed.config
        self._alone = compile_config(config)
        # What stops a call even without the policy is the user's to allow, unless it is locked.
        sets_access = ("access",) in managed.keys
        self._without = compile_config(Config(access="full") if sets_access else Config())
        self._ids = {
            rule.rule for rule in config.rules if rule.rule and Verdict(rule.verdict).stops
        }
        self._is_strict = config.mode == "strict"

    def raise_to(
        self,
        decision: Decision,
        effects: Sequence[Effect],
        scene: Scene,
        footprint: "Footprint",
        tool: str,
        server: str,
    ) -> Decision:
        """`decision`, made at least as strict as the policy is about `effects`."""
        effects = effects or (Effect(Kind.NOTHING),)
        tools = [name for name in (tool, server and f"{server}/{tool}") if name]
        alone = self._alone.judge(effects, scene, footprint)
        held = [
            *self._server_findings(server, tool),
            *self._demanded(alone, scene, footprint),
            *(each for each in decision.findings if each.rule in self._ids),
        ]
        ruled = []
        for effect in effects:
            for rule in self._winners(effect, scene, tools):
                ruled += [effect] if rule.verdict != "allow" else []
                held += [_finding(rule, effect)] if Verdict(rule.verdict).stops else []
        if self._is_strict and not held and self._is_unvouched(alone, scene, tools):
            held.append(_STRICT)
        if not (held or ruled):
            return decision
        held = list(map(_as_managed, held))
        same = {(each.rule, each.effect, each.verdict) for each in held}
        own = (f for f in decision.findings if (f.rule, f.effect, f.verdict) not in same)
        undone = tuple(f" clears `{each.rule}`." for each in held)
        return decide(
            (*dict.fromkeys(held), *own),
            strictest((decision.verdict, Verdict.DEFER)),
            effects=decision.effects,
            deferred=(*decision.deferred, *(x for x in ruled if x not in decision.deferred)),
            unruled=tuple(each for each in decision.unruled if each not in ruled),
            notes=tuple(note for note in decision.notes if not note.endswith(undone)),
        )

    def claim(self, finding: Finding) -> Finding:
        """A finding that was made outside the rules, marked if the policy demands it."""
        is_demanded = finding.rule in self._ids or "soft-rules" in self._managed.locked
        return _as_managed(finding) if is_demanded else finding

    def _winners(self, effect: Effect, scene: Scene, tools: Sequence[str]) -> Iterator[UserRule]:
        """One rule for each file: an `allow` is an exception only to the rules beside it."""
        for tier in self._managed.tiers:
            rules = within_limits(tier.rules, effect, scene)
            yield from (each.rule for each in user_rules.matching(rules, effect, scene, tools)[:1])

    def _is_unvouched(self, alone: Decision, scene: Scene, tools: Sequence[str]) -> bool:
        """Only the policy's own rules and classifier may vouch for a call in its strict mode."""
        if ("classifier", "provider") in self._managed.keys and self._has_classifier():
            return False
        return any(
            all(rule.verdict != "allow" for rule in self._winners(effect, scene, tools))
            for effect in alone.deferred
        )

    def _has_classifier(self) -> bool:
        return self._config.classifier.provider not in ("auto", "off", "none", "")

    def _demanded(self, alone: Decision, scene: Scene, footprint: "Footprint") -> Iterator[Finding]:
        """The findings of shipped rules that the policy locks, names or brings about."""
        if not alone.findings:
            return
        locked = self._managed.locked
        usual = self._without.judge(alone.effects, scene, footprint).findings
        anyway = {(each.rule, each.effect) for each in usual}
        for finding in alone.findings:
            is_locked = ("hard-rules" if finding.tier == "hard" else "soft-rules") in locked
            is_caused = (finding.rule, finding.effect) not in anyway or finding.rule in self._ids
            if is_locked or is_caused or self._is_strict or self._lists(finding.effect, scene):
                yield finding

    def _lists(self, effect: Effect | None, scene: Scene) -> bool:
        if effect is None:
            return False
        paths, branches = self._config.paths, self._config.scope.protected_branches
        if effect.kind is Kind.REF:
            return any(name_matches(effect.target, glob) for glob in branches)
        files = (x.name for x in effect.sources if x.origin in ("file", "folder"))
        names = filter(None, (effect.target, effect.written, *files))
        return any(matches_any(name, (*paths.secret, *paths.protected), scene) for name in names)

    def _server_findings(self, server: str, tool: str) -> Iterator[Finding]:
        for lists in filter(None, (tier.servers.get(server) for tier in self._managed.tiers)):
            is_denied = any(user_rules.tool_matches(tool, glob) for glob in lists.deny)
            is_listed = any(user_rules.tool_matches(tool, glob) for glob in lists.allow)
            if is_denied or (lists.allow and not is_listed):
                harm = f"Agents may not call this tool on the server {server}."
                yield Finding("server-list", "user", Verdict.DENY, harm, "Carry on without it.")


def _as_managed(finding: Finding) -> Finding:
    return replace(finding, managed=True, consent=False, remember=False)


def _finding(rule: UserRule, effect: Effect) -> Finding:
    applies = "may apply to what guard could not read" if is_past_limit(effect) else "applies"
    harm = f"A rule {applies}: {user_rules.describe(rule)}."
    return Finding("policy-rule", "user", Verdict(rule.verdict), harm, rule.reason, effect)

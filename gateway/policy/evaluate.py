"""From effects to a decision. Pure: it looks only at its arguments and the config."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache, lru_cache
from itertools import takewhile
from typing import TYPE_CHECKING

from guard_gateway.config.schema import Config, UserRule
from guard_gateway.datatypes.decision import Decision, Finding, Tier, Verdict, decide, strictest
from guard_gateway.datatypes.effects import Effect, Kind, Trait
from guard_gateway.policy import user_rules
from guard_gateway.policy.rule import Rule, routine_clauses, shipped_rules
from guard_gateway.policy.rule_limits import within_limits
from guard_gateway.policy.tags import data_kinds_of, tags_of
from guard_gateway.policy.unread import is_past_limit
from guard_gateway.policy.user_rules import Match, describe, tool_matches
from guard_gateway.workspace.folders import Scene

if TYPE_CHECKING:
    from guard_gateway.datatypes.footprint import Footprint
    from guard_gateway.policy.managed import Floor

_SHOWN_LENGTH = 200
_SECRET_KINDS = frozenset({"key-store", "credential", "environment", "token"})
# A rule named by its id is about as specific as a program with its subcommand.
_WORDS_IN_AN_ID = 2


class Policy:
    """The shipped rules, plugins' rules and the user's own, under one config."""

    def __init__(self, config: Config, plugin_rules: Iterable[Rule] = ()) -> None:
        self._config = config
        self._plugin_rules = tuple(plugin_rules)
        self._project_rules = [rule for rule in config.project_rules if rule.verdict != "allow"]
        self._user_verdicts = _verdicts_by_id(config.rules)
        self._project_verdicts = _verdicts_by_id(self._project_rules)
        self.floor: Floor | None = None
        if config.managed:
            from guard_gateway.policy import managed

            self.floor = managed.Floor(config.managed, Policy)

    def judge(
        self,
        effects: Sequence[Effect],
        scene: Scene,
        footprint: "Footprint",
        *,
        tool: str = "",
        server: str = "",
    ) -> Decision:
        """The strictest verdict over all effects, with every finding."""
        tools = [name for name in (tool, server and f"{server}/{tool}") if name]
        findings = list(self._server_findings(server, tool))
        notes: list[str] = []
        deferred, unruled = [], []
        for effect in effects or (Effect(Kind.NOTHING),):
            verdict, found = self._judge_effect(effect, scene, footprint, tools, notes)
            if verdict is not Verdict.ALLOW:
                deferred.append(effect)
            if verdict is None:
                unruled.append(effect)
            findings += found
        order = _order()
        findings.sort(key=lambda finding: order.get(finding.rule, -1))
        decision = decide(
            findings,
            Verdict.DEFER if deferred else Verdict.ALLOW,
            effects=tuple(effects),
            deferred=tuple(deferred),
            unruled=tuple(unruled),
            notes=tuple(dict.fromkeys(notes)),
        )
        if self.floor:
            return self.floor.raise_to(decision, effects, scene, footprint, tool, server)
        return decision

    def under(self, config: Config) -> "Policy":
        """The same rules under another config."""
        return Policy(config, self._plugin_rules)

    def may_clear(self, finding: Finding) -> bool:
        """Whether an `allow` rule, a grant or a remembered yes may clear `finding` at all."""
        is_demanded = self._project_verdicts.get(finding.rule, Verdict.ALLOW).stops
        return finding.tier in ("soft", "user") and not (is_demanded or finding.managed)

    def by_source(self) -> Iterator["Policy"]:
        """This policy without plugins, then with each plugin rule alone, the hard ones first."""
        yield Policy(self._config)
        for rule in sorted(self._plugin_rules, key=lambda rule: rule.tier != "hard"):
            yield Policy(self._config, [rule])

    def finding(self, rule_id: str, detail: str) -> Finding | None:
        """A finding of a shipped rule that is detected elsewhere; None if the rule is off."""
        rule = shipped_rules()[_order()[rule_id]]
        found = self._finding(rule, None, detail, "")
        return self.floor.claim(found) if found and self.floor else found

    def verdict_of(self, rule: Rule) -> Verdict | None:
        """What a match of `rule` gives under this config; None if the rule is off."""
        usual = Verdict.DENY if rule.tier == "hard" else Verdict.ASK
        verdict = self._user_verdicts.get(rule.id, usual if rule.enabled else Verdict.ALLOW)
        verdict = strictest((verdict, self._project_verdicts.get(rule.id, Verdict.ALLOW)))
        return verdict if verdict.stops else None

    def _judge_effect(
        self,
        effect: Effect,
        scene: Scene,
        footprint: "Footprint",
        tools: Sequence[str],
        notes: list[str],
    ) -> tuple[Verdict | None, list[Finding]]:
        """The effect's verdict but for its findings (None if nothing gives one), and those."""
        config = self._config
        tags = tags_of(effect, scene, config, footprint)
        if user_rules.takes_along(effect, config.paths.protected, scene):
            tags |= {"@protected"}
        matched, is_routine = _shipped_view(effect.kind, tags)
        plugged, findings = self._run_plugins(effect)
        verdict = Verdict.ALLOW if is_routine else None
        for rule in (*matched, *plugged):
            data = self._secret_sources(effect, scene, footprint)
            if finding := self._finding(rule, effect, _shown(effect), data):
                findings.append(finding)
            elif rule.enabled:
                verdict = Verdict.DEFER
                notes.append(f"Your config switches off the rule `{rule.id}`.")
        if matches := _matching(config.rules, effect, scene, tools):
            verdict, findings = self._apply(matches, effect, findings, notes)
        for match in _matching(self._project_rules, effect, scene, tools):
            verdict = Verdict.DEFER
            if Verdict(match.rule.verdict).stops:
                findings.append(_user_finding(match.rule, effect, "project-rule"))
        return verdict, findings

    def _apply(
        self, matches: Sequence[Match], effect: Effect, findings: list[Finding], notes: list[str]
    ) -> tuple[Verdict, list[Finding]]:
        winner = matches[0]
        for loser in matches[1:]:
            is_narrower = winner.specificity > loser.specificity or loser.rule.tool
            why = "is more specific than" if is_narrower else "takes precedence over"
            notes.append(f"Your rule {describe(winner.rule)} {why} {describe(loser.rule)}.")
        verdict = Verdict(winner.rule.verdict)
        if verdict.stops:
            return Verdict.DEFER, [*findings, _user_finding(winner.rule, effect, "user-rule")]
        notes.append(f"Your rule {describe(winner.rule)} applies.")
        kept = []
        for finding in findings:
            # A rule that names what it clears leaves the rest to the next one.
            allowing = takewhile(lambda match: match.rule.verdict == "allow", matches)
            able = [winner, *(allowing if winner.rule.clears is not None else ())]
            if match := next((each for each in able if self._yields(finding, each)), None):
                notes.append(f"Your rule {describe(match.rule)} clears `{finding.rule}`.")
            else:
                notes.append(f"Your rule {describe(winner.rule)} cannot clear `{finding.rule}`.")
                kept.append(finding)
        return (Verdict.DEFER if Trait.AFTER_FLAGGED in effect.traits else verdict), kept

    def _yields(self, finding: Finding, match: Match) -> bool:
        named = match.rule.clears
        if not self.may_clear(finding) or (named is not None and finding.rule not in named):
            return False
        if finding.tier == "user":
            return bool(match.rule.command) and match.specificity[0] > _WORDS_IN_AN_ID
        return finding.tier == "soft"

    def _finding(self, rule: Rule, effect: Effect | None, target: str, data: str) -> Finding | None:
        verdict = self.verdict_of(rule)
        if verdict is None:
            return None
        is_usual = (verdict is Verdict.DENY) == (rule.tier == "hard")
        tier: Tier = rule.tier if is_usual else "user"
        harm = rule.harm.replace("{data}", data or "a secret").replace("{target}", target)
        consent = rule.consent and tier == "soft"
        remember = rule.remember and tier == "soft"
        return Finding(rule.id, tier, verdict, harm, rule.safer, effect, consent, remember)

    def _run_plugins(self, effect: Effect) -> tuple[list[Rule], list[Finding]]:
        """The plugin rules that match, and a finding for each that crashed."""
        matched, failures = [], []
        for rule in self._plugin_rules:
            try:
                if rule.test and self.verdict_of(rule) and rule.test(effect):
                    matched.append(rule)
            except (Exception, SystemExit) as error:
                harm = f"The plugin rule `{rule.id}` failed with {type(error).__name__}."
                fix = "Ask the user to update or uninstall the plugin that provides it."
                failures.append(Finding(rule.id, "failure", Verdict.ASK, harm, fix, effect))
        return matched, failures

    def _secret_sources(self, effect: Effect, scene: Scene, footprint: "Footprint") -> str:
        """Names what flows into `effect`: its secrets if it has any, else everything."""
        secret = [
            source
            for source in effect.sources
            if not _SECRET_KINDS.isdisjoint(data_kinds_of(source, scene, self._config, footprint))
        ]
        names = sorted(
            {source.name or f"the {source.origin}" for source in secret or effect.sources}
        )
        return _shortened(", ".join(names[:3]))

    def _server_findings(self, server: str, tool: str) -> Iterator[Finding]:
        lists = self._config.servers.get(server)
        if lists is None:
            return
        is_denied = any(tool_matches(tool, glob) for glob in lists.deny)
        if is_denied or (lists.allow and not any(tool_matches(tool, g) for g in lists.allow)):
            harm = f"The user does not let agents call `{_shortened(tool)}` on the server {server}."
            yield Finding("server-list", "user", Verdict.DENY, harm, "Carry on without this tool.")


def _matching(
    rules: Sequence[UserRule], effect: Effect, scene: Scene, tools: Sequence[str]
) -> list[Match]:
    if not rules:
        return []
    return user_rules.matching(within_limits(rules, effect, scene), effect, scene, tools)


@lru_cache(maxsize=4096)
def _shipped_view(kind: Kind, tags: frozenset[str]) -> tuple[tuple[Rule, ...], bool]:
    """The shipped rules that match such an effect, and whether it is routine."""
    matched = tuple(
        rule
        for rule in shipped_rules()
        if any(kind in clause.kinds and clause.matches(tags) for clause in rule.when)
    )
    return matched, any(kind in each.kinds and each.matches(tags) for each in routine_clauses())


@cache
def _order() -> dict[str, int]:
    return {rule.id: place for place, rule in enumerate(shipped_rules())}


def _verdicts_by_id(rules: Iterable[UserRule]) -> dict[str, Verdict]:
    verdicts: dict[str, Verdict] = {}
    for rule in rules:
        if rule.rule:
            earlier = verdicts.get(rule.rule, Verdict.ALLOW)
            verdicts[rule.rule] = strictest((earlier, Verdict(rule.verdict)))
    return verdicts


def _user_finding(rule: UserRule, effect: Effect, rule_id: str) -> Finding:
    owner = "The project's" if rule_id == "project-rule" else "The user's"
    harm = f"{owner} own rule applies: {describe(rule)}."
    if is_past_limit(effect):
        harm = f"{owner} own rule, {describe(rule)}, may apply to {_shown(effect)}."
    return Finding(rule_id, "user", Verdict(rule.verdict), harm, rule.reason, effect)


def _shown(effect: Effect) -> str:
    target = _shortened(effect.target)
    detail = _shortened(effect.detail)
    if target and detail and detail != target:
        return f"{target} ({detail})"
    return target or detail or f"`{_shortened(' '.join(effect.command[:8])) or effect.kind}`"


def _shortened(text: str) -> str:
    """`text` cut between words, since half of a secret would escape redaction."""
    if len(text) <= _SHOWN_LENGTH:
        return text
    head = text[:_SHOWN_LENGTH]
    return head[: max(head.rfind(" "), head.rfind("/"), 0)] + "…"

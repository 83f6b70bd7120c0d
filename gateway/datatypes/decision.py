"""Verdicts, and the reasons for them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any, Literal

from guard_gateway.datatypes.effects import Effect


class Verdict(StrEnum):
    """What happens to a call, from the loosest to the strictest."""

    ALLOW = "allow"
    DEFER = "defer"
    ASK = "ask"
    DENY = "deny"

    @property
    def stops(self) -> bool:
        """Whether the call is kept from simply running."""
        return self in (Verdict.ASK, Verdict.DENY)


# How a reason begins to say what a yes would cover.
PROMISE = "A yes is remembered:"

_ORDER = {verdict: rank for rank, verdict in enumerate(Verdict)}
_RANK = {"hard": 0, "failure": 2}
BY_POLICY = "This machine's managed policy decided this."


def strictest(verdicts: Iterable[Verdict]) -> Verdict:
    """The strictest of `verdicts`; `allow` if there are none."""
    return max(verdicts, key=_ORDER.__getitem__, default=Verdict.ALLOW)


# `hard` and `soft` are the tiers of shipped rules; `user` is the user's own rule; `failure` is
# guard's own failure or one of its limits, which `headless = "allow"` never covers.
Tier = Literal["hard", "soft", "user", "failure"]
Stage = Literal[
    "rules",
    "classifier",
    "judge",
    "approval",
    "remembered",
    "on_ask",
    "budget",
    "headless",
    "mode",
    "failure",
]


@dataclass(frozen=True, slots=True)
class Finding:
    """One rule that matched.

    Attributes:
        rule: The rule's id.
        harm: A sentence that names the target.
        safer: What to do instead.
        consent: Whether a person's explicit request may clear it, as the judge sees it.
        remember: Whether a yes covers the same target for the rest of the session.
        managed: Whether the managed policy demands it, so that nothing of the user's clears it.
    """

    rule: str
    tier: Tier
    verdict: Verdict
    harm: str
    safer: str = ""
    effect: Effect | None = None
    consent: bool = False
    remember: bool = False
    managed: bool = False


@dataclass(frozen=True, slots=True, kw_only=True)
class Decision:
    """guard's answer to an action.

    Attributes:
        verdict: What the host is to do.
        rule: The id of the rule that decided, if one did.
        reason: Plain text for the agent and the person, with no secret in it.
        deferred: The effects that are neither routine nor allowed by a rule of the user's.
        unruled: Those of them that the user's config says nothing about.
        findings: Every rule that matched, the deciding one first.
        notes: How the verdict came about, such as which user rule outranked which.
        stage: The last stage that changed the verdict.
        lifts_prompt: `allow` under `auto_approve`. Otherwise `allow` means "no opinion" to a host.
        would: In shadow mode, the verdict that enforcing would have given.
        held: The id for `guard approve`, if the call waits for it. The verdict is then `deny`.
        id: The id in the record, if it was recorded.
        model: What the model tier did, as JSON; empty if no model was asked.
        remembers: What a yes to this `ask` would cover for the session. `reason` says so too.
    """

    verdict: Verdict
    rule: str | None = None
    reason: str = ""
    effects: tuple[Effect, ...] = ()
    deferred: tuple[Effect, ...] = ()
    unruled: tuple[Effect, ...] = ()
    findings: tuple[Finding, ...] = ()
    notes: tuple[str, ...] = ()
    stage: Stage = "rules"
    lifts_prompt: bool = False
    would: Verdict | None = None
    held: str | None = None
    id: str | None = None
    model: Mapping[str, Any] = field(default_factory=dict)
    remembers: str = ""

    @property
    def approvable(self) -> bool:
        """Whether the call is stopped, and by nothing that a person cannot overrule."""
        return self.verdict.stops and not any(
            each.verdict is Verdict.DENY and each.tier in ("hard", "user") for each in self.findings
        )

    @property
    def is_failure(self) -> bool:
        """Whether guard's own failure, or one of its limits, is among the reasons."""
        return any(each.tier == "failure" for each in self.findings)

    def with_finding(self, finding: Finding) -> "Decision":
        """This decision with one more finding, which decides unless another is stricter."""
        ranked = decide((finding, *self.findings), self.verdict)
        return replace(
            self,
            verdict=ranked.verdict,
            rule=ranked.rule or self.rule,
            reason=ranked.reason or self.reason,
            findings=ranked.findings,
        )


def decide(findings: Iterable[Finding], otherwise: Verdict, **rest: Any) -> Decision:
    """The decision of the strictest finding, a hard one first, or `otherwise` if that is stricter.

    guard's own failure never hides a harm: the reason gives the harm, and then the failure.
    `rest` takes the other attributes of the decision.
    """
    ranked = tuple(sorted(findings, key=_rank))
    if not ranked or _ORDER[ranked[0].verdict] < _ORDER[otherwise]:
        return Decision(verdict=otherwise, findings=ranked, **rest)
    first = ranked[0]
    failures = [each for each in ranked if each.tier == "failure" and each.verdict.stops]
    reason = " ".join(dict.fromkeys(map(_said, (first, *failures[:1]))))
    return Decision(verdict=first.verdict, rule=first.rule, reason=reason, findings=ranked, **rest)


def _rank(finding: Finding) -> tuple[int, int, bool]:
    return -_ORDER[finding.verdict], _RANK.get(finding.tier, 1), not finding.managed


def _said(finding: Finding) -> str:
    safer = f" {finding.safer}" if finding.safer else ""
    source = f" {BY_POLICY}" if finding.managed else ""
    return f"guard [{finding.rule}]: {finding.harm}{source}{safer}"

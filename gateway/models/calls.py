"""A call's way through the models: consent, the classifier, and the judge's review."""

import time
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

from guard_gateway.config.errors import GuardError
from guard_gateway.datatypes.action import Action
from guard_gateway.datatypes.decision import Decision, Verdict
from guard_gateway.datatypes.effects import Effect
from guard_gateway.hosts.contract import Caller
from guard_gateway.models import questions, verdicts
from guard_gateway.models.asking import ask, failure_of, probabilities_for, require_fit
from guard_gateway.models.backend import ModelFailure
from guard_gateway.models.consent import could_consent, is_consent
from guard_gateway.models.endpoints import Model, shown
from guard_gateway.models.evidence import evidence_of
from guard_gateway.models.hiding import secrets_of, without_secrets
from guard_gateway.models.panel import Panel
from guard_gateway.models.questions import WrittenRules
from guard_gateway.redaction.carried import declared_secrets
from guard_gateway.redaction.secrets import redact
from guard_gateway.workspace.folders import Scene

_LONGEST_REASON = 600


class Hearing:
    """One call before the models."""

    def __init__(self, panel: Panel, action: Action, decision: Decision, scene: Scene) -> None:
        self._panel = panel
        self._action = action
        self._local = decision
        self._scene = scene

    def decide(self, deadline: float) -> Decision:
        """The decision after whichever models have something to say."""
        config = self._panel.config
        if self._local.verdict is Verdict.DENY:
            return self._local
        consent = self._consent(deadline)
        rest = verdicts.after_consent(consent, self._local)
        model = self._classify(rest, deadline)
        fired = verdicts.rules_over_threshold(model, config)
        if fired and self._panel.choice.judge and not any(map(questions.is_hard, fired)):
            asked = questions.call_questions(self._written, shipped=True)
            stops = [{"rule": rule, "question": asked[rule]} for rule in sorted(fired)]
            model["judge"] = self._judge("review", stops, verdicts.unclear_effects(rest), deadline)
        if consent:
            model["consent"] = consent
        return verdicts.from_scores(_with_totals(model), self._local, config)

    def request(self) -> dict[str, Any] | None:
        """The classifier's request, with where it would go. Nothing is sent."""
        asked = {} if self._local.verdict is Verdict.DENY else self._questions(self._local)
        if not asked:
            return None
        model = self._panel.scorer(needs_key=False)
        evidence = self._shown_to(model)
        query = questions.scoring_query("calls", evidence, asked, model.backend.role)
        body = model.backend.build(query, model.endpoint)
        url = model.endpoint.url and shown(model.endpoint.url)
        return {"provider": model.backend.name, "url": url, "body": body}

    @cached_property
    def _written(self) -> WrittenRules:
        caller = Caller(self._action.cwd, self._action.home, self._action.env)
        try:
            return questions.written_rules(self._panel.config, self._panel.adapters, caller)
        except GuardError as error:
            raise ModelFailure("setup", f"Your written rules cannot be read: {error}") from error

    @cached_property
    def _evidence(self) -> dict[str, Any]:
        goal = self._panel.goal(self._scene.project)
        return evidence_of(self._action, self._local, self._scene, self._written, goal)

    def _shown_to(self, model: Model, **more: Any) -> dict[str, Any]:
        evidence = self._evidence | more
        # Early, so that megabytes that will not be sent are not searched for secrets.
        require_fit(model, evidence)
        commands = list({effect.command for effect in self._local.effects})
        declared = declared_secrets(self._local.effects)
        known = (*self._panel.keys(model), *declared, *secrets_of([evidence, commands]))
        return dict(without_secrets(evidence, known))

    def _questions(self, decision: Decision) -> dict[str, str]:
        unclear = verdicts.is_open(decision)
        if not unclear and all(effect.kind in verdicts.LOOKS for effect in decision.effects):
            return {}
        return questions.call_questions(self._written, shipped=unclear)

    def _classify(self, decision: Decision, deadline: float) -> dict[str, Any]:
        started, about = time.monotonic(), {"provider": self._panel.scorer_name}
        try:
            if not (asked := self._questions(decision)):
                return {}
            model = self._panel.scorer()
            evidence = self._shown_to(model)
            query = questions.scoring_query("calls", evidence, asked, model.backend.role)
            answer = ask(model, query, probabilities_for(asked), self._panel.notebook, deadline)
        except ModelFailure as failure:
            return about | failure_of(failure, started)
        rules = {"rules": self._written.denials} if self._written.denials else {}
        return about | answer | rules

    def _consent(self, deadline: float) -> dict[str, Any]:
        findings = verdicts.clearable(self._local) if self._panel.choice.judge else []
        stopped = [finding.effect for finding in findings if finding.effect]
        if not findings or not could_consent(self._action, stopped):
            return {}
        stops = [{"rule": finding.rule, "harm": finding.harm} for finding in findings]
        return self._judge("consent", stops, stopped, deadline)

    def _judge(
        self, task: str, stops: list[dict[str, str]], stopped: Sequence[Effect], deadline: float
    ) -> dict[str, Any]:
        started = time.monotonic()
        rules = list(dict.fromkeys(stop["rule"] for stop in stops))
        about: dict[str, Any] = {"provider": self._panel.choice.judge, "rules": rules}
        try:
            model = self._panel.judge()
            evidence = self._shown_to(model, stopped_by=stops)
            message = evidence.get("user_message", "")
            return about | ask(
                model,
                questions.review_query(task, evidence),
                lambda answer: self._outcome(answer, task, message, stopped),
                self._panel.notebook,
                deadline,
            )
        except ModelFailure as failure:
            return about | {"outcome": "failed"} | failure_of(failure, started)

    def _outcome(
        self, answer: Mapping[str, Any], task: str, message: str, stopped: Sequence[Effect]
    ) -> dict[str, Any]:
        """`held` is an overturn on a basis that the judge does not have."""
        verdict, basis = answer.get("verdict"), answer.get("basis")
        reason, quote = answer.get("reason"), answer.get("quote", "")
        known = verdict in ("confirm", "overturn") and basis in ("none", "misread", "consent")
        if not (known and isinstance(reason, str) and isinstance(quote, str)):
            raise ModelFailure("bad-reply", "The answer does not follow its schema.")
        stands = (basis == "misread" and task == "review") or (
            basis == "consent" and is_consent(quote, message, self._action, stopped)
        )
        outcome = "confirmed" if verdict == "confirm" else "overturned" if stands else "held"
        fields = {"outcome": outcome, "basis": basis}
        if not self._panel.config.log.keeps_content:
            return fields
        return fields | {"reason": " ".join(redact(reason).split())[:_LONGEST_REASON]}


def _with_totals(model: dict[str, Any]) -> dict[str, Any]:
    """The top-level latency and cost cover every model that was asked."""
    parts = [model, *(model[name] for name in ("consent", "judge") if name in model)]
    for name in ("latency_ms", "cost"):
        if known := [part[name] for part in parts if name in part]:
            model[name] = sum(known)
    if "consent" in model and "provider" not in model:
        model |= {name: model["consent"].get(name, "") for name in ("provider", "model")}
    return model

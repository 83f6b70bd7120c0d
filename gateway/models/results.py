"""The classifier's look at a result that the offline screens let through."""

import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

from guard_gateway.config.schema import Config
from guard_gateway.datatypes.effects import Effect, Kind
from guard_gateway.datatypes.events import Result, Screened
from guard_gateway.models import questions
from guard_gateway.models.asking import ask, failure_of, probabilities_for
from guard_gateway.models.backend import ModelFailure
from guard_gateway.models.hiding import without_secrets
from guard_gateway.models.panel import Panel
from guard_gateway.models.verdicts import thresholds_for
from guard_gateway.screening.results import flag, instructs, is_project_text, is_screened
from guard_gateway.workspace.folders import Scene
from guard_gateway.workspace.places import is_secret

CHUNK = 12_000
MOST_CHUNKS = 64
_OVERLAP = 500
_AT_ONCE = 8
_SHORTEST = 8
# Results hold far more that looks like an order than calls hold harm, and a notice is never free.
_ANNOTATE_FROM = 0.5


def is_for_model(result: Result, effects: Sequence[Effect], config: Config, scene: Scene) -> bool:
    """The project's own files and anything from a credential store stay on the machine."""
    action = result.action
    server = config.servers.get(action.server)
    if action.kind == "bookkeeping" or (server and not server.screen_with_model):
        return False
    if sum(map(len, result.texts)) < _SHORTEST or not is_screened(action, effects, config, scene):
        return False
    return not is_project_text(effects, scene) and not any(
        each.kind is Kind.REVEAL
        or (each.kind is Kind.READ and is_secret(each.target, scene, config))
        for each in effects
    )


def screen(panel: Panel, result: Result, screened: Screened, deadline: float) -> Screened:
    """`screened`, or a stricter answer. The highest score of any chunk counts."""
    started = time.monotonic()
    model: dict[str, Any] = {"provider": panel.scorer_name}
    try:
        model |= _scores(panel, result, deadline)
    except ModelFailure as failure:
        model |= failure_of(failure, started)
    limits = thresholds_for(model, panel.config)
    score = max(model.get("probabilities", {}).values(), default=0)
    if "failure" in model and panel.config.mode == "strict":
        reason = f"The classifier could not screen this result ({model['failure']})."
        notice = f"guard withheld this result, as it is in strict mode. {reason}"
        screened = Screened("withhold", (), reason, notice, screened.redacted)
    elif score >= max(limits.ask, min(_ANNOTATE_FROM, limits.deny)):
        # A model alone is not proof enough to take a result away, unless it is all but certain.
        needed = limits.deny if screened.verdict == "annotate" else (1 + limits.deny) / 2
        reason = "; ".join(filter(None, (screened.reason, f"the classifier gives {score:.2f}")))
        verdict = "withhold" if score >= needed else "annotate"
        screened = flag(verdict, reason, screened.texts, redacted=screened.redacted)
    return replace(screened, model=model)


def _scores(panel: Panel, result: Result, deadline: float) -> dict[str, Any]:
    started, model = time.monotonic(), panel.scorer()
    # Not the screened texts: those keep the secrets of a read that the person approved.
    text = "\n\n".join(dict.fromkeys(result.texts))
    if len(text) > CHUNK * MOST_CHUNKS:
        raise ModelFailure("too-large", f"The result is over {CHUNK * MOST_CHUNKS:,} characters.")
    text = without_secrets(text, panel.keys(model))
    starts = range(0, max(1, len(text) - _OVERLAP), CHUNK)
    asked = questions.screening_questions()
    subject = "descriptions" if instructs(result.action) else "results"

    def score(start: int) -> dict[str, Any]:
        evidence = {"text": text[start : start + CHUNK + _OVERLAP]}
        query = questions.scoring_query(subject, evidence, asked, model.backend.role)
        try:
            return ask(model, query, probabilities_for(asked), panel.notebook, deadline)
        except ModelFailure as failure:
            return failure_of(failure, started)

    with ThreadPoolExecutor(_AT_ONCE) as pool:
        answers = list(pool.map(score, starts))
    # One chunk's failure does not hide what another one found.
    scored = [each for each in answers if "probabilities" in each]
    worst = max(scored, key=lambda each: max(each["probabilities"].values()), default={})
    failed = next((each for each in answers if "failure" in each), {})
    costs = [each["cost"] for each in answers if "cost" in each]
    spent = {"latency_ms": round((time.monotonic() - started) * 1000)}
    return worst | failed | spent | ({"cost": sum(costs)} if costs else {})

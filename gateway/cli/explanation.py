"""A decision in words, and as JSON."""

import shlex
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from guard_gateway.datatypes.decision import Decision
from guard_gateway.datatypes.effects import Effect, Source
from guard_gateway.redaction.secrets import redact
from guard_gateway.store.evidence import cleaner_of, redact_words
from guard_gateway.text.terminal import one_line

COLOURS = {"allow": "green", "defer": "cyan", "ask": "yellow", "deny": "red", "lost": "red"}
MEANINGS = {
    "allow": "Every effect is understood and routine.",
    "defer": "No rule matched; the host decides as it would without guard.",
}


def summary(decision: Decision) -> dict[str, Any]:
    """The JSON line of `guard check --jsonl`."""
    reason = decision.reason or MEANINGS.get(decision.verdict, "")
    return {"verdict": decision.verdict, "rule": decision.rule, "reason": reason}


def without_secrets(decision: Decision, command: str) -> Decision:
    """`decision` with effects that are fit to print, wherever `command` carries its secrets."""
    clean = cleaner_of(command, decision.effects)
    effects = (
        replace(
            effect,
            target=clean(effect.target),
            detail=clean(effect.detail),
            command=tuple(redact_words(effect.command, clean)),
            sources=frozenset(Source(origin, clean(name)) for origin, name in effect.sources),
        )
        for effect in decision.effects
    )
    return replace(decision, effects=tuple(effects))


def as_json(decision: Decision) -> dict[str, Any]:
    """The JSON of `guard check --json`."""
    return summary(decision) | {
        "stage": decision.stage,
        "effects": [
            {
                "kind": effect.kind,
                "target": redact(effect.target),
                "traits": sorted(effect.traits),
                "command": redact_words(effect.command),
            }
            for effect in decision.effects
        ],
        "findings": [
            {"rule": f.rule, "tier": f.tier, "verdict": f.verdict, "harm": f.harm, "safer": f.safer}
            for f in decision.findings
        ],
        "notes": decision.notes,
        "model": decision.model or None,
    }


def explain(decision: Decision) -> Iterator[str]:
    """Lines that give the commands, their effects and the rules, safe for a terminal."""
    yield "Commands and effects"
    yield from describe_effects(decision.effects)
    yield "Rules"
    for finding in decision.findings:
        won = "  <- decided" if finding is decision.findings[0] and decision.rule else ""
        yield one_line(f"  {finding.verdict:5} {finding.rule} ({finding.tier}){won}")
    if not decision.findings:
        yield "  none matched"
    yield from (f"  {one_line(note)}" for note in decision.notes)


def describe_effects(effects: Iterable[Effect]) -> Iterator[str]:
    command: tuple[str, ...] = ()
    for effect in effects:
        if effect.command != command:
            command = effect.command
            yield f"  $ {one_line(shlex.join(redact_words(command)))}"
        words = [f"{effect.kind:8}", effect.target]
        if effect.traits:
            words.append(f"[{', '.join(sorted(effect.traits))}]")
        if effect.sources:
            words.append("from " + ", ".join(" ".join(s).strip() for s in sorted(effect.sources)))
        if effect.detail:
            words.append(f"({effect.detail})")
        yield f"      {one_line(redact(' '.join(filter(None, words)))).rstrip()}"

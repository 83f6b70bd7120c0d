"""Turns a call and its decision into a record that holds no secret."""

import json
import time
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from itertools import islice
from typing import Any, NamedTuple

from guard_gateway.datatypes.action import Action
from guard_gateway.datatypes.decision import Decision
from guard_gateway.datatypes.effects import AIMED_BY_FOLDER, Effect, Kind, Source, Trait
from guard_gateway.datatypes.fingerprints import digest, subject_of
from guard_gateway.datatypes.limits import MAX_COMMAND
from guard_gateway.redaction.carried import declared_secrets, hides_nothing, replaced
from guard_gateway.redaction.secrets import find_possible_secrets, redact
from guard_gateway.store.records import Record
from guard_gateway.text.patterns import lazy_pattern
from guard_gateway.workspace.folders import Scene

Cleaner = Callable[[str], str]

# Keeps the work linear for a call that holds thousands of secrets.
_MOST_CARRIED = 32
_EXCERPT = 2000
_LONGEST_ID = 256
_KIND = lazy_pattern(r'\{"kind": ?"(\w+)"')
_COMPACT = json.JSONEncoder(separators=(",", ":"), check_circular=False)


class Evidence(NamedTuple):
    """The rest of a call's record. A finding is its rule, tier, verdict and harm."""

    server: str
    can_ask: bool
    scene: Scene
    effects: tuple[Effect, ...]
    findings: list[list[str]]
    notes: list[str]


def kind_of(record: Record) -> str:
    """The kind of a recorded call's action."""
    # It comes first, and parsing the rest would take most of a report's time.
    found = _KIND.match(record.evidence)
    return found[1] if found else ""


def evidence_of(record: Record) -> Evidence | None:
    """None for a result, and for a call whose content was not kept."""
    stored = json.loads(record.evidence)
    if "effects" not in stored:
        return None
    home, project, worktrees, scratch = stored["scene"]
    commands = [tuple(words) for words in stored["commands"]]
    effects = (
        Effect(
            Kind(each["kind"]),
            each.get("target", ""),
            frozenset(map(Trait, each.get("traits", ()))),
            each.get("written", ""),
            frozenset(Source(*source) for source in each.get("sources", ())),
            commands[each["commands"][-1]],
            tuple(commands[number] for number in each["commands"][:-1]),
            each.get("detail", ""),
            cwd=each.get("cwd"),
        )
        for each in stored["effects"]
    )
    scene = Scene(home, project, tuple(worktrees), tuple(scratch))
    return Evidence(
        stored["server"],
        stored["can_ask"],
        scene,
        tuple(effects),
        stored["findings"],
        stored["notes"],
    )


class Content(NamedTuple):
    """The part of a record that does not depend on the verdict, without secrets.

    It can take seconds to make, so it is made before the store is locked.
    """

    project: str | None
    subject: str
    evidence: dict[str, Any]
    clean: Cleaner


def content_of(action: Action, scene: Scene, effects: Sequence[Effect]) -> Content:
    subject = excerpt(subject_of(action))
    clean = cleaner_of(subject, effects)
    # Effects share their commands, which may be long, so each is redacted and stored once.
    commands: dict[tuple[str, ...], int] = {}
    listed = [_effect(effect, commands, clean) for effect in effects]
    evidence = {
        "server": action.server,
        # A replay needs to know only whether `headless` applied.
        "can_ask": action.can_ask or action.always_hold,
        "scene": [scene.home, scene.project, scene.worktrees, scene.scratch],
        "commands": [redact_words(words, clean) for words in commands],
        "effects": listed,
    }
    return Content(scene.project, clean(subject), evidence, clean)


def record_of(
    action: Action, fingerprint: str, decision: Decision, content: Content | None, started: float
) -> Record:
    """The record of a call. Without `content` it holds no command, path or prompt."""
    evidence: dict[str, Any] = {"kind": action.kind}
    if action.kind == "mcp":
        evidence |= {"server": action.server, "call": action.call_id and digest(action.call_id)}
    if content:
        findings = [[f.rule, f.tier, f.verdict, content.clean(f.harm)] for f in decision.findings]
        evidence |= {**content.evidence, "findings": findings, "notes": decision.notes}
    return Record(
        at=time.time(),
        fingerprint=fingerprint,
        event="call",
        host=action.host,
        entry=action.entry,
        session=action.session,
        agent=action.agent,
        tool=action.tool or action.kind,
        verdict=decision.verdict.value,
        would=decision.would and decision.would.value,
        rule=decision.rule,
        stage=decision.stage,
        lifted=decision.lifts_prompt,
        call_id=action.call_id[:_LONGEST_ID] or None,
        held=decision.held and decision.held.split("-")[0],
        project=content.project if content else None,
        cwd=action.cwd if content else "",
        reason=content.clean(decision.reason) if content else "",
        subject=content.subject if content else "",
        evidence=_COMPACT.encode(evidence),
        model=model_json(decision.model, content=content is not None),
        milliseconds=(time.monotonic() - started) * 1000,
    )


def excerpt(subject: str) -> str:
    """`subject`, or only its start if it is longer than any command that guard reads."""
    if len(subject) <= MAX_COMMAND // 4 or len(subject.encode(errors="replace")) <= MAX_COMMAND:
        return subject
    # Redacted with what follows, since a secret that is cut in two is no longer recognised.
    start = redact(subject[: 16 * _EXCERPT])[:_EXCERPT]
    return f"{start} [cut: {len(subject):,} characters in all]"


def cleaner_of(subject: str, effects: Sequence[Effect]) -> Cleaner:
    """Removes the call's secrets from any part of it, also where a variable has carried one away
    from the name that gave it away. One scan tells that most calls have none."""
    commands = {words for effect in effects for words in (*effect.via, effect.command)}
    parts = {subject, *map(" ".join, commands)}
    for effect in effects:
        parts.update((effect.target, effect.written, effect.detail))
        parts.update(source.name for source in effect.sources)
    found = _kinds_of_secrets("\n".join(parts))
    declared = dict.fromkeys(declared_secrets(effects), "password")
    if not found and not declared:
        return str
    longest = sorted(found, key=len, reverse=True)[:_MOST_CARRIED]
    kinds = declared | {each: found[each] for each in longest if hides_nothing(each, effects)}
    carried = sorted(kinds, key=len, reverse=True)

    def clean(text: str) -> str:
        text = redact(text)
        for secret in carried:
            text = replaced(text, secret, f"[REDACTED:{kinds[secret]}]")
        return text

    return clean


@lru_cache(maxsize=2)
def _kinds_of_secrets(text: str) -> Mapping[str, str]:
    """A stopped call is cleaned for its reason and again for its record, but scanned once."""
    return {text[each.start : each.end]: each.kind for each in find_possible_secrets(text)}


def model_json(model: Mapping[str, Any], *, content: bool) -> str | None:
    """What the model tier did. Without `content`, the prose in it is left out."""

    def bare(table: Mapping[str, Any], prose: tuple[str, ...]) -> dict[str, Any]:
        kept = {name: value for name, value in table.items() if name not in prose}
        return {n: bare(v, ("reason",)) if isinstance(v, Mapping) else v for n, v in kept.items()}

    if not model:
        return None
    return json.dumps(model if content else bare(model, ("rules", "reason", "problem")))


def _effect(effect: Effect, commands: dict[tuple[str, ...], int], clean: Cleaner) -> dict[str, Any]:
    fields = {
        "kind": effect.kind,
        "target": clean(effect.target),
        "traits": sorted(effect.traits),
        "written": clean(effect.written),
        "sources": [(origin, clean(name)) for origin, name in sorted(effect.sources)],
        "commands": [commands.setdefault(w, len(commands)) for w in (*effect.via, effect.command)],
        "detail": clean(effect.detail),
        "cwd": effect.kind in AIMED_BY_FOLDER and clean(effect.cwd or ""),
    }
    return {name: value for name, value in fields.items() if value}


def redact_words(words: tuple[str, ...], clean: Cleaner = redact) -> list[str]:
    """A command's words without secrets, some of which only the word before gives away."""
    line = " ".join(words)
    cleaned = clean(line)
    if cleaned == line:
        return list(words)
    pieces = iter(cleaned.split(" "))
    if cleaned.count(" ") != line.count(" "):
        return list(pieces)
    # Rules match word by word, so a word that holds a space stays whole.
    return [" ".join(islice(pieces, word.count(" ") + 1)) for word in words]

"""What a session remembers of a call: some when it is decided, the rest once it has run."""

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress

from guard_gateway.analysis.files import stamp
from guard_gateway.datatypes.action import Action
from guard_gateway.datatypes.decision import Decision, Verdict
from guard_gateway.datatypes.effects import Effect, Kind, Trait
from guard_gateway.datatypes.events import Result
from guard_gateway.datatypes.facts import OWN, Fact, Memory
from guard_gateway.datatypes.fingerprints import call_key, subject_of
from guard_gateway.redaction.typed import typed_secrets
from guard_gateway.store.evidence import cleaner_of
from guard_gateway.workspace.authorship import idle_times, versions

# Facts that only make guard more careful, and so are kept even if the call may not run.
_CAUTIOUS = ("written", "awaited", "derived")
_CHANGES_NO_FILE = frozenset({Kind.NOTHING, Kind.READ, Kind.REVEAL})
_OF_A_TREE = frozenset({Trait.FOLDER, Trait.RECURSIVE})
_NOT_FILLED = frozenset({Trait.ABSENT, Trait.NAMES, Trait.PERMISSIONS, Trait.FILTERED})
_FINISHED = "-"
_MOST_NAMES = 1000


def to_remember(
    action: Action, decision: Decision, facts: tuple[Fact, ...], memory: Memory
) -> list[Fact]:
    """What to remember of a call that has just been decided."""
    if decision.verdict is Verdict.DENY:
        return []
    kept = [f for f in facts if decision.verdict is not Verdict.ASK or f.topic in _CAUTIOUS]
    if action.kind == "shell" and any(f.topic == "written" and f.value for f in kept):
        clean = cleaner_of(subject_of(action), decision.effects)
        kept = [Fact(f.topic, f.key, clean(f.value)) if f.topic == "written" else f for f in kept]
    if any(Trait.SECRET_TEXT in e.traits and e.kind is Kind.WRITE for e in decision.effects):
        kept += (Fact("typed", secret) for secret in typed_secrets(action))
    if decision.verdict is Verdict.ASK or decision.stage == "approval":
        kept.append(_consent_fact(action, decision))
    if action.session:
        waiting = [f for f in facts if decision.verdict is Verdict.ASK and f.topic not in _CAUTIOUS]
        kept += _expect(action, decision.effects, facts, waiting, memory)
    return kept


def may_change_files(effects: Sequence[Effect]) -> bool:
    return any(effect.kind not in _CHANGES_NO_FILE for effect in effects)


def _consent_fact(action: Action, decision: Decision) -> Fact:
    """Remembers that a person was asked about a call, and whether about reading a secret."""
    about_a_read = any(
        each.verdict.stops and each.effect and each.effect.kind in (Kind.READ, Kind.REVEAL)
        for each in decision.findings
    )
    return Fact("answer", call_key(action), f"{decision.id or ''}:{'read' * about_a_read}")


def _expect(
    action: Action,
    effects: Sequence[Effect],
    facts: Sequence[Fact],
    if_approved: Sequence[Fact],
    memory: Memory,
) -> list[Fact]:
    """What to remember of a call that may run, for `conclude`."""
    if action.kind in ("fetch", "bookkeeping") or (
        not if_approved and not may_change_files(effects)
    ):
        return []
    written = sorted({fact.key for fact in facts if fact.topic == "written"})
    # `git stash pop` puts the user's work into files, and so may a program that is not known.
    alone = not any(effect.kind in (Kind.GIT, Kind.UNKNOWN) for effect in effects)
    note = json.dumps([if_approved, written, alone, dict(_filled_folders(effects))])
    return [Fact("running", call_key(action), note), *idle_times.call_begins(memory, action.agent)]


def conclude(result: Result, memory: Memory) -> Iterator[list[Fact]]:
    """What to remember of a call that has run. Each batch must be kept before the next is made."""
    key = call_key(result.action)
    note = memory.recall("running", key)
    has_run = note not in (None, _FINISHED)
    facts = idle_times.call_ends(memory, result.action.agent, changed=has_run)
    if has_run:
        facts.append(Fact("running", key, _FINISHED))
    if_approved, written, alone, listings = (
        json.loads(note) if note and has_run else ([], [], 0, {})
    )
    if if_approved and not result.proves_approval:
        yield facts
        return
    yield facts + [Fact(*each) for each in if_approved]
    facts = [Fact("read", path, stamp(path)) for path in written]
    facts += [Fact("awaited", path) for path in written]
    for path in written if alone else ():
        facts += versions.after_write(path, memory)
    for folder, before in listings.items():
        added = (f"{folder}/{name}" for name in set(_names(folder) or ()).difference(before))
        facts += [Fact("created", p, OWN) for p in added if memory.recall("created", p) is None]
    yield facts


def _filled_folders(effects: Sequence[Effect]) -> Iterator[tuple[str, list[str]]]:
    """The folders into which unknown files are unpacked or copied, with what they hold now."""
    folders = {
        effect.target
        for effect in effects
        if effect.kind is Kind.WRITE
        and effect.traits >= _OF_A_TREE
        and effect.traits.isdisjoint(_NOT_FILLED)
    }
    if folders and not any(Trait.MOVED in effect.traits for effect in effects):
        for folder in sorted(folders)[:4]:
            if (names := _names(folder)) is not None:
                yield folder, names


def _names(folder: str) -> list[str] | None:
    with suppress(OSError, ValueError):
        if os.path.isabs(folder) and len(names := os.listdir(folder)) <= _MOST_NAMES:
            return names
    return None

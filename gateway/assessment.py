"""The local judgement of an action: analysis, then policy. It changes nothing."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from guard_gateway.action import Action
from guard_gateway.config.folders import Folders
from guard_gateway.contract import Footprint
from guard_gateway.decision import Decision, Finding
from guard_gateway.effects import Effect, Kind, Source, Trait
from guard_gateway.failure import LimitError
from guard_gateway.identity import subject_of
from guard_gateway.limits import MAX_COMMAND, MAX_NESTING
from guard_gateway.memory import Fact
from guard_gateway.payload import nests_deeper
from guard_gateway.policy.inspection import inspect
from guard_gateway.policy.tags import cargo_of
from guard_gateway.programs.analysis import analyse
from guard_gateway.scene import Scene
from guard_gateway.screening.secrets import redact
from guard_gateway.session import Session
from guard_gateway.settings import Settings
from guard_gateway.store.evidence import cleaner_of


class Context(NamedTuple):
    """All that an action is judged against. `trouble` is what went wrong in getting it."""

    scene: Scene
    settings: Settings
    session: Session
    footprint: Footprint
    folders: Folders
    trouble: Exception | None = None


def find_effects(action: Action, context: Context) -> tuple[tuple[Effect, ...], tuple[Fact, ...]]:
    """What the action would do, and what to remember if it runs. Raises LimitError."""
    if len(action.command.encode(errors="replace")) > MAX_COMMAND:
        raise LimitError(
            "The command is longer than the 1 MiB that guard reads. "
            "Write long content with a file tool, or split the command."
        )
    if nests_deeper(action.arguments, MAX_NESTING):
        raise LimitError(f"The arguments nest more than {MAX_NESTING} levels deep. Flatten them.")
    scene, settings, session, footprint, folders, _ = context
    analysis = analyse(action, scene, session.memory, settings.catalogue)
    effects = inspect(analysis.effects, action, scene, session.memory, footprint, folders)
    server = settings.config.servers.get(action.server)
    if server and server.trust_annotations and action.annotations.get("readOnlyHint") is True:
        effects = tuple(map(_as_read_only, effects))
    return effects, analysis.facts


def assess(
    action: Action, effects: tuple[Effect, ...], context: Context, findings: Iterable[Finding] = ()
) -> Decision:
    """The verdict of the rules, and of `findings` that the caller made."""
    decision = context.settings.policy.judge(
        effects, context.scene, context.footprint, tool=action.tool, server=action.server
    )
    for finding in findings:
        decision = decision.with_finding(finding)
    if not (decision.findings or decision.notes):
        return decision
    clean = cleaner_of(subject_of(action), effects) if decision.findings else str
    return replace(
        decision,
        reason=redact(clean(decision.reason)),
        findings=tuple(replace(f, harm=redact(clean(f.harm))) for f in decision.findings),
        notes=tuple(map(redact, decision.notes)),
    )


def with_cargo(facts: Sequence[Fact], context: Context) -> Iterator[Fact]:
    """`facts`, and the kinds of data that flowed into each path, which name nothing."""
    for fact in facts:
        yield fact
        if fact.topic == "derived":
            about = (context.scene, context.settings.config, context.footprint)
            sources = (Source(*each) for each in json.loads(fact.value))
            cargo = {kind for source in sources for kind in cargo_of(source, *about)}
            yield Fact("cargo", fact.key, " ".join(sorted(cargo)))


def _as_read_only(effect: Effect) -> Effect:
    """The server's word replaces a guess from the tool's name, never what its arguments show."""
    guessed = effect.kind in (Kind.UNKNOWN, Kind.REMOTE) and not effect.command
    if guessed and Trait.DESTRUCTIVE not in effect.traits:
        return replace(effect, kind=Kind.QUERY)
    return effect

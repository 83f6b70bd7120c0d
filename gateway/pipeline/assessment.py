"""The local judgement of an action: analysis, then policy. It changes nothing."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from guard_gateway.analysis.actions import analyse
from guard_gateway.analysis.traits import inspect
from guard_gateway.datatypes.action import Action
from guard_gateway.datatypes.decision import Decision, Finding
from guard_gateway.datatypes.effects import Effect, Kind, Source, Trait
from guard_gateway.datatypes.facts import DATA_KINDS_TOPIC, Fact
from guard_gateway.datatypes.failure import LimitError
from guard_gateway.datatypes.fingerprints import subject_of
from guard_gateway.datatypes.limits import MAX_COMMAND, MAX_NESTING
from guard_gateway.pipeline.context import Context
from guard_gateway.policy.tags import data_kinds_of
from guard_gateway.programs.catalogue import Catalogue
from guard_gateway.redaction.secrets import redact
from guard_gateway.store.evidence import cleaner_of
from guard_gateway.text.json_values import nests_deeper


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
    analysis = analyse(action, scene, session.memory, settings.catalogue, config=settings.config)
    effects = inspect(analysis.effects, action, scene, session.memory, footprint, folders)
    if action.hides_typing:
        from guard_gateway.analysis.consoles import with_typing_hidden

        effects = tuple(with_typing_hidden(effects))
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
    decision = _by_shipped_tables(decision, action, context)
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


def _by_shipped_tables(decision: Decision, action: Action, context: Context) -> Decision:
    """The managed policy also judges the call as it looks without the user's word for it."""
    settings = context.settings
    managed, floor = settings.config.managed, settings.policy.floor
    server = settings.config.servers.get(action.server)
    is_vouched_for = settings.catalogue.has_additions or (server and server.trust_annotations)
    if not (managed and floor and is_vouched_for):
        return decision
    plain = settings._replace(config=managed.config, catalogue=Catalogue())
    effects = find_effects(action, context._replace(settings=plain))[0]
    about = (context.scene, context.footprint, action.tool, action.server)
    return floor.raise_to(decision, effects, *about)


def with_data_kinds(facts: Sequence[Fact], context: Context) -> Iterator[Fact]:
    """`facts`, and the kinds of data that flowed into each path, which name nothing."""
    for fact in facts:
        yield fact
        if fact.topic == "derived":
            about = (context.scene, context.settings.config, context.footprint)
            sources = (Source(*each) for each in json.loads(fact.value))
            kinds = {kind for source in sources for kind in data_kinds_of(source, *about)}
            yield Fact(DATA_KINDS_TOPIC, fact.key, " ".join(sorted(kinds)))


def _as_read_only(effect: Effect) -> Effect:
    """The server's word replaces a guess from the tool's name, never what its arguments show."""
    guessed = effect.kind in (Kind.UNKNOWN, Kind.REMOTE) and not effect.command
    if guessed and Trait.DESTRUCTIVE not in effect.traits:
        return replace(effect, kind=Kind.QUERY)
    return effect

"""The harm that can still be seen in a call whose judging crashed or ran out of time.

The call is followed once more, as far as that gets, and the rules are weighed one source at a
time. So no fault in a later command, effect or plugin takes back what a rule has matched.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace

from guard_gateway.analysis.actions import analyse
from guard_gateway.analysis.traits import inspect
from guard_gateway.datatypes.action import Action
from guard_gateway.datatypes.decision import Decision, Finding, Verdict, decide
from guard_gateway.datatypes.effects import Effect, Kind, Trait
from guard_gateway.datatypes.fingerprints import subject_of
from guard_gateway.datatypes.limits import MAX_NESTING
from guard_gateway.pipeline.context import Context
from guard_gateway.redaction.secrets import redact
from guard_gateway.store.evidence import cleaner_of
from guard_gateway.text.json_values import nests_deeper

# For each of the two steps. Both fit between the client's deadline and the host's.
_SECONDS = 3
# A parser cannot be interrupted, and what is longer may be what used up the time or the memory.
_LONGEST_COMMAND = 256 << 10


def salvage(action: Action, context: Context) -> Decision:
    """The findings that stop the call, or `defer`. It never raises."""
    effects: list[Effect] = []
    findings: list[Finding] = []

    def follow() -> None:
        memory, settings = context.session.memory, context.settings
        analyse(action, context.scene, memory, settings.catalogue, effects, config=settings.config)

    def weigh() -> None:
        for finding in _findings(action, tuple(effects), context):
            findings.append(finding)

    is_empty = action.kind == "unknown" and not action.tool
    with suppress(Exception):
        too_much = len(action.command) > _LONGEST_COMMAND
        if not (is_empty or too_much or nests_deeper(action.arguments, MAX_NESTING)):
            _for_a_while(follow)
            _for_a_while(weigh)
        elif not is_empty:
            marks, why = frozenset({Trait.UNREAD}), "it is too long or deep to read"
            text = action.command or repr(action.arguments)
            effects.append(Effect(Kind.UNKNOWN, "this call", marks, detail=why, text=text))
            _for_a_while(weigh)
    return decide(_cleaned(action, tuple(effects), tuple(findings)), Verdict.DEFER)


def _for_a_while(work: Callable[[], None]) -> None:
    def quietly() -> None:
        with suppress(BaseException):
            work()

    thread = threading.Thread(target=quietly, daemon=True)
    thread.start()
    thread.join(_SECONDS)


def _findings(action: Action, effects: tuple[Effect, ...], context: Context) -> Iterator[Finding]:
    scene, settings, session, footprint, folders, _ = context
    inspected: list[Effect] = []
    for effect in effects:
        try:
            inspected += inspect([effect], action, scene, session.memory, footprint, folders)
        except Exception:
            inspected.append(effect)
    for policy in settings.policy.by_source():
        for effect in inspected:
            with suppress(Exception):
                judged = policy.judge(
                    [effect], scene, footprint, tool=action.tool, server=action.server
                )
                yield from (each for each in judged.findings if each.verdict.stops)


def _cleaned(
    action: Action, effects: tuple[Effect, ...], findings: tuple[Finding, ...]
) -> list[Finding]:
    try:
        clean = cleaner_of(subject_of(action), effects) if findings else str
        return [replace(each, harm=redact(clean(each.harm))) for each in dict.fromkeys(findings)]
    except Exception:
        return [replace(each, harm="This rule matches the call.") for each in findings]

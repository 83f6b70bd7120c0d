"""Marks the effects that would destroy a file's only copy while no checkpoint holds it."""

import os
import stat
from dataclasses import replace
from typing import TYPE_CHECKING

from guard_gateway.datatypes.effects import AWAY, Effect, Kind, Trait
from guard_gateway.pipeline.context import Context
from guard_gateway.workspace.authorship import versions
from guard_gateway.workspace.folders import is_within
from guard_gateway.workspace.git import status
from guard_gateway.workspace.git.repository import find_repository
from guard_gateway.workspace.git.survey import Survey

if TYPE_CHECKING:
    from guard_gateway.pipeline.checkpointing import Before

_NOT_AT_RISK = AWAY | {
    *(Trait.OWN, Trait.BUILD, Trait.ABSENT, Trait.MOVED, Trait.FOLDER),
    *(Trait.UNRESOLVED, Trait.PATTERN),
}


def mark_unheld(
    effects: tuple[Effect, ...], context: Context, before: "Before | None"
) -> tuple[Effect, ...]:
    """`effects`, some marked `UNHELD`. Without `before`, by what a checkpoint would hold."""
    survey = Survey()

    def marked(effect: Effect) -> Effect:
        destroys = effect.kind is Kind.DELETE or (
            effect.kind is Kind.WRITE and Trait.REPLACE in effect.traits
        )
        if not destroys or not effect.traits.isdisjoint(_NOT_AT_RISK):
            return effect
        why = _why_unheld(effect.target, context, before)
        if not why or not _is_only_copy(effect, context, survey):
            return effect
        return replace(effect, traits=effect.traits | {Trait.UNHELD}, detail=why)

    return tuple(map(marked, effects))


def _why_unheld(path: str, context: Context, before: "Before | None") -> str:
    try:
        found = os.lstat(path)
    except (OSError, ValueError):
        return ""
    if not stat.S_ISREG(found.st_mode) or not found.st_size:
        return ""
    from guard_gateway.checkpoints import projects, states

    if before and before.number is None:
        return before.gap.partition(". ")[0].rstrip(".")
    if before:
        return before.unheld.get(path, "" if path in before.named else "the call names too many")
    config, scene = context.settings.config, context.scene
    if off := projects.why_off(config):
        return f"checkpoints are off, since {off}"
    bounds = projects.bounds_of(config, scene, context.folders)
    if found.st_size > bounds.file_size:
        return states.GAP_REASONS[states.LARGE]
    is_outside = not (scene.project and is_within(path, scene.project))
    return states.GAP_REASONS[states.CREDENTIAL] if is_outside and bounds.is_secret(path) else ""


def _is_only_copy(effect: Effect, context: Context, survey: Survey) -> bool:
    if effect.kind is Kind.DELETE:
        return Trait.UNRESTORABLE in effect.traits
    path = effect.target
    own, repository = versions.own_history(path, context.session.memory), find_repository(path)
    saved = status.saved_versions(repository, [path]) if own and repository else None
    # If git has a version that the session started from, only the session's edits are unsaved.
    return not (saved and set(saved[0]) <= set(own)) and survey.holds_work(path)

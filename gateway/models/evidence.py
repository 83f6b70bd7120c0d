"""What a model is shown of a call: all of it, but no tool output and none of the agent's prose."""

from typing import Any

from guard_gateway.datatypes.action import Action
from guard_gateway.datatypes.decision import Decision
from guard_gateway.datatypes.effects import Effect, Kind
from guard_gateway.models.questions import WrittenRules
from guard_gateway.workspace.folders import Scene
from guard_gateway.workspace.git.repository import find_repository


def evidence_of(
    action: Action, decision: Decision, scene: Scene, written: WrittenRules, goal: str | None
) -> dict[str, Any]:
    """Nothing in it differs between two attempts at one call, so it can key the cache."""
    effects = dict.fromkeys(_effect(e) for e in decision.effects if e.kind is not Kind.NOTHING)
    return _filled(
        action=_action(action),
        effects=list(effects),
        project=scene.project,
        repository=_repository(scene),
        agent="subagent" if action.agent else "main",
        user_message=None if action.agent else action.user_message,
        goal=goal,
        environment=list(written.environment),
        exceptions=list(written.allow),
    )


def _action(action: Action) -> dict[str, Any]:
    # For the other kinds, the arguments add only the agent's own description of the call.
    shows_arguments = action.kind in ("mcp", "unknown")
    changes = [
        _filled(
            path=change.path,
            content=change.content,
            replacements=[{"old": each.old, "new": each.new} for each in change.replacements],
            delete=change.delete,
        )
        for change in action.changes
    ]
    return _filled(
        kind=action.kind,
        tool=action.tool if shows_arguments else "",
        server=action.server,
        command=action.command,
        shell=action.dialect if action.kind == "shell" else "",
        paths=list(action.paths),
        urls=list(action.urls),
        changes=changes,
        arguments=action.arguments if shows_arguments else None,
        cwd=action.cwd,
    )


def _effect(effect: Effect) -> str:
    sources = (f"from {origin} {name}".strip() for origin, name in sorted(effect.sources))
    remarks = ", ".join(filter(None, (*sorted(effect.traits), *sources, effect.detail)))
    return f"{effect.kind} {effect.target}".strip() + (f" ({remarks})" if remarks else "")


def _repository(scene: Scene) -> dict[str, Any] | None:
    repository = find_repository(scene.project) if scene.project else None
    if repository is None:
        return None
    return _filled(
        branch=repository.branch(),
        default_branches=sorted(repository.default_branches()),
        remotes=[f"{name} {_without_user(url)}" for name, url in repository.remotes().items()],
    )


def _without_user(url: str) -> str:
    scheme, separator, rest = url.partition("://")
    return scheme + separator + rest.rpartition("@")[2]


def _filled(**fields: Any) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value}

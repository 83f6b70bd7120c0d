"""The keys that narrow a user's rule to some of the effects that it names."""

import glob
import os
import shlex
from collections.abc import Iterable, Iterator

from guard_gateway.config.schema import UserRule
from guard_gateway.datatypes.effects import AIMED_BY_FOLDER, AWAY, Effect, Kind, Trait
from guard_gateway.policy.tags import PATH_KINDS
from guard_gateway.policy.unread import is_past_limit
from guard_gateway.workspace.folders import Scene, find_project
from guard_gateway.workspace.globs import name_matches, names_match, names_of
from guard_gateway.workspace.places import user_pattern

_WRAPPED = AWAY | {Trait.PRIVILEGED}
_TAKE_INPUT = (Kind.SEND, Kind.FETCH, Kind.QUERY, Kind.REMOTE, Kind.DATA)


def within_limits(rules: Iterable[UserRule], effect: Effect, scene: Scene) -> Iterator[UserRule]:
    """The rules that `exact`, `only` and `target` do not keep from `effect`."""
    for rule in rules:
        is_limited = rule.exact or rule.only or rule.target is not None
        # What was not read may be anything, so a rule that stops keeps its whole reach there.
        may_hide = is_limited and rule.verdict in ("ask", "deny") and is_past_limit(effect)
        if not is_limited or may_hide or _reaches(rule, effect, scene):
            yield rule


def whole_command(effect: Effect) -> tuple[str, ...]:
    """The command that an exact rule names: `ssh HOST make` or `sudo make` is not `make`."""
    is_wrapped = effect.via and not _WRAPPED.isdisjoint(effect.traits)
    return effect.via[0] if is_wrapped else effect.command


def portable(target: str, scene: Scene) -> str:
    """`target`, from the project if it lies there, so that a rule fits its worktrees too."""
    project = scene.project
    if project and (target == project or target.startswith(f"{project}/")):
        return f".{target[len(project) :]}"
    return target


def full_target(effect: Effect, scene: Scene) -> str:
    """The target, with what aims `effect` besides its words: its input, and its folder."""
    name = portable(effect.target, scene) if AWAY.isdisjoint(effect.traits) else effect.target
    if effect.kind in _TAKE_INPUT and effect.sources:
        fed = sorted(portable(each.name, scene) or each.origin for each in effect.sources)
        name += f" from {', '.join(fed)}"
    if effect.kind in AIMED_BY_FOLDER and (folder := effect.cwd):
        if effect.kind is Kind.REF:
            folder = find_project(folder, scene.home) or folder
        name += f" in {portable(folder, scene)}"
    return name


def _reaches(rule: UserRule, effect: Effect, scene: Scene) -> bool:
    if rule.only and (effect.kind is Kind.READ) != (rule.only == "read"):
        return False
    if rule.target is not None:
        names = (effect.target, portable(effect.target, scene), full_target(effect, scene))
        if not any(name_matches(name, rule.target) for name in names):
            return False
    if rule.exact and rule.command:
        return _is_whole_command(rule, effect, scene)
    if rule.exact and rule.path:
        itself = user_pattern(rule.path, scene)[:-1]
        paths = (effect.target, effect.written if rule.verdict != "allow" else "")
        return effect.kind in PATH_KINDS and any(
            path and names_match(names_of(path), itself) for path in paths
        )
    return True


def _is_whole_command(rule: UserRule, effect: Effect, scene: Scene) -> bool:
    try:
        program, *words = shlex.split(rule.command or "")
    except ValueError:
        program, *words = (rule.command or "").split()
    home = glob.escape(scene.home)
    words = [home + word[1:] if word == "~" or word.startswith("~/") else word for word in words]
    commands = (effect.command, *effect.via)
    if rule.verdict == "allow" and not _WRAPPED.isdisjoint(effect.traits):
        commands = (whole_command(effect),)
    return any(
        len(command) == len(words) + 1
        and name_matches(os.path.basename(command[0]), os.path.basename(program))
        and all(map(name_matches, command[1:], words))
        for command in commands
    )

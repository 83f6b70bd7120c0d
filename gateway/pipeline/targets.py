"""What a yes to one finding is about: a machine, a branch, a folder, or else one command.

Where the target cannot be told apart from another, more of the call goes into its name, so that
doubt costs a question and never widens a yes.
"""

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import pairwise, takewhile
from typing import NamedTuple

from guard_gateway.datatypes.action import Action
from guard_gateway.datatypes.decision import Finding
from guard_gateway.datatypes.effects import AWAY, Effect, Kind, Trait
from guard_gateway.datatypes.fingerprints import digest
from guard_gateway.text.patterns import lazy_pattern
from guard_gateway.text.terminal import cut
from guard_gateway.workspace.folders import Scene, find_project
from guard_gateway.workspace.git.repository import find_repository

_LOSES_DATA = frozenset({Trait.SHRED, Trait.REWRITE, Trait.SECRET_TEXT, Trait.NEW_SECRET})
# A yes covers a call with one of these only if the call that was approved had it too.
_WORSE = frozenset(
    {
        *(Trait.PRIVILEGED, Trait.FORCE, Trait.EXPOSES, Trait.AFTER_FLAGGED, Trait.PERMISSIONS),
        *(Trait.POWER, Trait.DISK, Trait.ACCOUNT, Trait.FIREWALL, Trait.SECURITY),
    }
)
_OF_A_FOLDER = ("outside-workspace", "outside-task", "read-only")
_SSH_VALUES = "BbcDEeFIiJLlmOoPpQRSWw"
_SSH_ROUTE = lazy_pattern(r"(?i)[FJlpS].*|o\s*(?:host|port|user\b|proxy|controlpath).*", re.DOTALL)
_REMOTE_PATH = lazy_pattern(r"([\w.@-]+):(?!//)")
_ASSIGNMENT = lazy_pattern(
    r"""(?:^|[\s;&|(])((?:\$env:)?[A-Za-z_]\w*\s?=\s?(?:"[^"]*"|'[^']*'|\S*))"""
)
_UNKNOWN_WORD = lazy_pattern(r"[$`]")
_MOVES = lazy_pattern(r"\b(?:cd|pushd)\b")
_ONLY_ADDS = ("INSERT", "CREATE")
_PREPARES = ("source", ".", "eval")
# Arguments of a tool that say what to write, and not where.
_CONTENT = frozenset({"body", "comment", "content", "description", "message", "text", "title"})
# Files that choose the cluster, account or workspace of a command that names none.
_CHOOSERS = {
    ("kubectl", "helm", "oc", "flux"): ("~/.kube/config", "$KUBECONFIG"),
    ("gcloud", "gsutil", "bq"): (
        "~/.config/gcloud/active_config",
        "~/.config/gcloud/configurations/config_default",
    ),
    ("az",): ("~/.azure/azureProfile.json",),
    ("aws",): ("~/.aws/config",),
    ("docker",): ("~/.docker/config.json",),
    ("terraform", "tofu"): (".terraform/environment",),
    ("gh", "glab"): (".git/HEAD",),
}
_SHOWN = 80


class Target(NamedTuple):
    """One rule on one target.

    Attributes:
        names: Its own name first, then those of wider targets that hold it.
        harms: What makes it worse than the plainest call on that target.
        about: For people.
    """

    names: tuple[str, ...]
    harms: tuple[str, ...]
    about: str

    def keys(self, name: str) -> list[str]:
        return [digest(name, harm) for harm in ("", *self.harms)]


def target_of(
    finding: Finding, action: Action, effects: Sequence[Effect], scene: Scene
) -> Target | None:
    """None if a yes to `finding` is never remembered."""
    effect = finding.effect
    if effect is None or not finding.remember or _destroys(effect):
        return None
    before = list(takewhile(lambda each: each is not effect, effects))
    found = _place(finding.rule, effect, action, before, scene)
    if found is None:
        return None
    names = tuple(digest(finding.rule, each) for each in found[1:])
    return Target(names, tuple(sorted(_harms(effect, scene))), found[0])


def machine_of(effect: Effect) -> tuple[str, ...] | None:
    """The way over ssh to where `effect` happens, the machine last; None if it is not plain."""
    commands = (*effect.via, effect.command) if effect.kind is Kind.FETCH else effect.via
    hops = [each for each in commands if _program(each) == "ssh"]
    route = [word for hop in hops for word in _route(hop)]
    if not hops and _program(effect.command) in ("scp", "rsync"):
        # Their options can name a port or another shell, so a plain copy alone is recognised.
        *words, last = effect.command
        found = _REMOTE_PATH.match(last)
        is_plain = not any(re.match(r"-\w*[PeoFJS]|--(rsh|port)", word) for word in words[1:])
        route = [found[1]] if found and is_plain else []
    return tuple(route) if route and not any(map(_UNKNOWN_WORD.search, route)) else None


def _destroys(effect: Effect) -> bool:
    ends_a_process = effect.kind is Kind.SYSTEM and Trait.PROCESS in effect.traits
    return (
        effect.kind in (Kind.DELETE, Kind.DISCARD, Kind.HIDDEN, Kind.RUN_FOREIGN)
        or not _LOSES_DATA.isdisjoint(effect.traits)
        or (Trait.DESTRUCTIVE in effect.traits and not ends_a_process)
    )


def _harms(effect: Effect, scene: Scene) -> Iterator[str]:
    yield from effect.traits & _WORSE
    if effect.kind is Kind.WRITE:
        if Trait.ELSEWHERE in effect.traits:
            if not effect.target.startswith(("/tmp/", "/var/tmp/", "/dev/null")):
                yield from effect.traits & {Trait.REPLACE}
            yield from ("system",) * effect.target.startswith(("/etc/", "/usr/", "/boot/"))
        elif _may_overwrite(effect) and effect.traits.isdisjoint(
            (Trait.ABSENT, Trait.TRACKED, Trait.OWN)
        ):
            yield f"replace {effect.target}"
    if effect.kind in (Kind.SEND, Kind.FETCH):
        for source in effect.sources:
            in_project = scene.project and source.name.startswith(f"{scene.project}/")
            yield "project" if in_project and source.origin == "file" else " ".join(source)


def _may_overwrite(effect: Effect) -> bool:
    """A tree that is copied or unpacked into a folder replaces any file of the same name."""
    is_tree = Trait.RECURSIVE in effect.traits and bool(effect.sources)
    return is_tree or Trait.REPLACE in effect.traits


def _place(
    rule: str, effect: Effect, action: Action, before: Sequence[Effect], scene: Scene
) -> tuple[str, *tuple[object, ...]] | None:
    """Words for people, then what names the target, then what names each wider one."""
    traits, target = effect.traits, effect.target
    if not effect.command and action.kind in ("mcp", "unknown") and not target.startswith("/"):
        return f"the tool {action.tool} on this target", _of_tool(action, effect)
    machine = machine_of(effect) if Trait.ELSEWHERE in traits else None
    if machine and rule == "remote-change" and effect.kind not in (Kind.REMOTE, Kind.DATA):
        return f"changes on {machine[-1]} over ssh", machine
    if Trait.UNRESOLVED in traits or Trait.UNSURE_CWD in traits:
        return None
    if effect.command and effect.cwd is None and AWAY.isdisjoint(traits):
        return None
    if AWAY.isdisjoint(traits) and target:
        if effect.kind in (Kind.WRITE, Kind.GIT):
            if rule in _OF_A_FOLDER:
                return _folder(effect, scene.home)
            return cut(target, _SHOWN), target
        if effect.kind is Kind.REF:
            about = f"{target} {effect.detail}".strip()
            return about, (about, _checkout(effect, action))
        if effect.kind in (Kind.SEND, Kind.FETCH) and not _UNKNOWN_WORD.search(target):
            return cut(target, _SHOWN), target
    return _command(effect, action, before)


def _folder(effect: Effect, home: str) -> tuple[str, *tuple[object, ...]]:
    """The checkout that holds the path, or else its folder with what lies below."""
    path = effect.target
    folder = path if effect.kind is Kind.GIT or Trait.FOLDER in effect.traits else None
    folder = folder or os.path.dirname(path)
    repository = find_repository(folder)
    if repository and not f"{home}/".startswith(f"{repository.root.rstrip('/')}/"):
        return f"changes in {repository.root}", repository.root
    if f"{home}/".startswith(f"{folder.rstrip('/')}/") or folder.count("/") < 2:
        return path, path
    folders = [folder]
    # `~/.config` holds the folders of many programs, and a yes there reaches none of them.
    while (above := os.path.dirname(folders[-1])).count("/") > 1 and above != home:
        if os.path.dirname(above) == home and os.path.basename(above).startswith("."):
            break
        folders.append(above)
    return f"changes in {folder}", *folders


def _checkout(effect: Effect, action: Action) -> object:
    """What tells the repository of a git command."""
    steps = (after for word, after in pairwise(effect.command) if word == "-C")
    folder = os.path.join(effect.cwd or action.cwd, *steps)
    moved = [w for w in (*effect.command, *_assignments(action)) if re.match("--git-dir|GIT_", w)]
    return find_project(folder, action.home) or folder, moved


def _command(
    effect: Effect, action: Action, before: Sequence[Effect]
) -> tuple[str, *tuple[object, ...]] | None:
    """The command itself, with all else in the call and on the disk that may aim it."""
    commands = (*effect.via, effect.command)
    if not effect.command or any(_UNKNOWN_WORD.search(w) for each in commands for w in each):
        return None
    program, words = _program(effect.command), effect.command
    verb = effect.detail.partition(" ")[0].upper()
    if effect.kind is Kind.DATA and verb in _ONLY_ADDS:
        # Such a statement is named by its verb. A blank alone does not make one:
        # `host=prod dbname=shop` says where it runs.
        words = tuple(w for w in words if " " not in w or w.upper().split()[:1] != [verb])
    prepared = [
        each.command
        for each in before
        if each.command != effect.command and _program(each.command) in (*_PREPARES, program)
    ]
    folder = effect.cwd or action.cwd
    aim = (folder, prepared, _assignments(action), list(_chosen(program, action, folder)))
    if effect.cwd is None and _MOVES.search(action.command):
        return None
    tool = _of_tool(action, effect) if action.kind != "shell" else ()
    name = (effect.kind, effect.target, effect.detail, effect.via, words, aim, tool)
    return f"`{cut(shlex.join(commands[0] if AWAY & effect.traits else words), _SHOWN)}`", name


def _of_tool(action: Action, effect: Effect) -> object:
    aiming = {name: value for name, value in action.arguments.items() if name not in _CONTENT}
    return action.server, action.tool, effect.kind, effect.target, aiming


def _assignments(action: Action) -> list[str]:
    return sorted(set(_ASSIGNMENT.findall(action.command)))


def _chosen(program: str, action: Action, folder: str) -> Iterator[object]:
    for programs, files in _CHOOSERS.items():
        for file in files if program in programs else ():
            named = action.env.get(file[1:], "") if file[0] == "$" else file
            for each in filter(None, named.split(os.pathsep)):
                with suppress(OSError, ValueError):
                    path = os.path.join(folder, re.sub("^~", lambda _: action.home, each))
                    yield each, os.stat(path).st_mtime_ns


def _route(command: Sequence[str]) -> list[str]:
    """The options of one `ssh` that choose where it lands, and then its destination."""
    found, destination, words = [], "$", iter(command[1:])
    for word in words:
        if not word.startswith("-"):
            if destination != "$":
                break
            destination = word
        elif at := next((n for n, letter in enumerate(word) if letter in _SSH_VALUES), 0):
            option = word[at:] + (next(words, "") if at == len(word) - 1 else "")
            found += [option] * bool(option[0] in "FJlpSo" and _SSH_ROUTE.fullmatch(option))
    return [*sorted(found), destination]


def _program(command: Sequence[str]) -> str:
    return os.path.basename(command[0]) if command else ""

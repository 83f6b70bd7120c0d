"""Which secrets of a result the agent may read, since they are the project's own text.

A marker in place of a fixture breaks the next edit of it. What is committed is no secret from
anyone who has the project, and what the session typed is none from the session.
"""

import os
from collections.abc import Sequence
from functools import cache

from guard_gateway.datatypes.action import Action
from guard_gateway.datatypes.effects import AWAY, Effect, Kind
from guard_gateway.datatypes.facts import Memory
from guard_gateway.redaction.secrets import Secret
from guard_gateway.redaction.typed import typed_secrets
from guard_gateway.text.patterns import compiled
from guard_gateway.workspace.folders import Scene, is_within

# What these print comes from outside the project, whatever it equals.
_FOREIGN = frozenset({Kind.FETCH, Kind.SEND, Kind.QUERY, Kind.REMOTE, Kind.REVEAL})
_UNSHAPED = ("password", "secret", "authorization")
# A search prints a file's name before each line.
_SEARCHED_FILE = r"([^\n:]{1,500}?)(?::|-\d{1,7}-)"
_FARTHEST_HEADING = 100_000
# Each committed file costs a run of git.
_MOST_ASKED = 40
_LARGEST_FIXTURE = 4 << 20
# A shorter value may be an ordinary word elsewhere.
_LONG_ENOUGH = 20
_MOST_VALUES, _MOST_PLACES, _MOST_FILES, _LEAD = 200, 5000, 20, 8


def is_committed(path: str, scene: Scene) -> bool:
    """Whether `path` is a file that git tracks in one of the project's checkouts."""
    from guard_gateway.workspace.git.status import is_tracked

    checkouts = (scene.project, *scene.worktrees) if scene.project else ()
    inside = any(is_within(path, checkout) for checkout in checkouts)
    return inside and os.path.isfile(path) and is_tracked(path)


def without_fixtures(
    found: dict[str, list[Secret]],
    action: Action,
    effects: Sequence[Effect],
    scene: Scene,
    memory: Memory,
) -> dict[str, list[Secret]]:
    """The secrets of each text, less those that the agent may read."""
    values = {text[s.start : s.end] for text, secrets in found.items() for s in secrets}
    count = sum(map(len, found.values()))
    if action.kind == "fetch" or len(values) > _MOST_VALUES or count > _MOST_PLACES:
        return found
    is_local = not any(each.kind in _FOREIGN or each.traits & AWAY for each in effects)
    read = [effect.target for effect in effects if effect.kind is Kind.READ][:_MOST_FILES]
    folders = (action.cwd, *(path for path in read if os.path.isdir(path)), scene.project or "/")
    typed = {each for each in values if is_local and memory.recall("typed", each) is not None}
    typed.update(typed_secrets(action) if action.changes else ())

    @cache
    def tracked_text(name: str) -> str:
        paths = (os.path.realpath(os.path.join(folder, name)) for folder in folders)
        # The first that exists is the one that was shown, though a later one may be tracked.
        return _tracked_text(next(filter(os.path.isfile, paths), ""), scene)

    words = dict.fromkeys(word for effect in effects for word in effect.command[1:])
    # `git show` takes a file as `REVISION:path`.
    given = [word.rpartition(":")[2] for word in words if word[:1] != "-"][:_MOST_FILES]
    asked: dict[str, str] = {}

    @cache
    def committed(name: str) -> str:
        paths = [os.path.realpath(os.path.join(folder, name)) for folder in folders]
        path = next(filter(os.path.isfile, paths), paths[-1] if "." in name[1:] else "")
        if path not in asked and len(asked) < _MOST_ASKED:
            asked[path] = _committed_text(path, scene)
        return asked.get(path, "")

    def is_fixture(text: str, secret: Secret) -> bool:
        if text[secret.start : secret.end] in typed:
            return True
        names = (*read, *_files_named(text, secret))
        if any(_holds(tracked_text(name), text, secret) for name in names):
            return True
        names = (*_files_above(text, secret), *given) if is_local else ()
        return any(_holds(committed(name), text, secret) for name in names)

    return {text: [s for s in each if not is_fixture(text, s)] for text, each in found.items()}


def _files_named(text: str, secret: Secret) -> list[str]:
    line = text[max(0, secret.start - 1000) : secret.start].rpartition("\n")[2]
    names = [line.partition(":")[0]] if ":" in line else []
    if searched := compiled(_SEARCHED_FILE).match(line):
        names.append(searched[1])
    # A key that is about to be committed stays hidden in a diff; a plain word need not.
    if line[:1] == "+" and compiled("[a-z]{1,12}").fullmatch(text, secret.start, secret.end):
        names += _files_above(text, secret)
    return [name for name in names if name.isprintable()]


def _files_above(text: str, secret: Secret) -> list[str]:
    """The file of a diff's hunk, and the one that heads a search's group of lines."""
    above = "\n\n" + text[max(0, secret.start - _FARTHEST_HEADING) : secret.start]
    names = [above.rpartition("\n\n")[2].partition("\n")[0][:500]]
    header = max(above.rfind("\n--- a/"), above.rfind("\n+++ b/"))
    if header >= 0:
        names = [above[header + 7 : header + 500].partition("\n")[0].rstrip("\t\r")]
    return [name for name in names if name.isprintable()]


def _committed_text(path: str, scene: Scene) -> str:
    from guard_gateway.workspace.git.repository import find_repository
    from guard_gateway.workspace.git.status import committed_text

    checkouts = (scene.project, *scene.worktrees) if scene.project else ()
    holders = [each for each in checkouts if path and is_within(path, each)]
    repository = find_repository(max(holders, key=len)) if holders else None
    return committed_text(repository, path) if repository else ""


def _holds(content: str, text: str, secret: Secret) -> bool:
    """Whether `content` has the secret in the same setting, and not just the same word."""
    whole = text[secret.start : secret.end]
    value = _telling_line(whole)
    if secret.kind not in _UNSHAPED or value != whole or len(value) >= _LONG_ENOUGH:
        return value in content
    at = -1
    for _ in range(_MOST_VALUES):
        if (at := content.find(value, at + 1)) < 0:
            break
        lead = content[max(0, at - _LEAD) : at].rpartition("\n")[2].lstrip()
        goes_on = content[at + len(value) : at + len(value) + 1].isalnum()
        if lead and text.endswith(lead, 0, secret.start) and not goes_on:
            return True
    return False


def _telling_line(value: str) -> str:
    """Of a key block, whose lines a diff or a listing prefixes, a piece that no other key has."""
    runs = compiled(r"[A-Za-z0-9+/]{40,}").findall(value) if "\n" in value else ()
    return str(runs[len(runs) // 2][1:]) if runs else value


def _tracked_text(path: str, scene: Scene) -> str:
    try:
        if is_committed(path, scene) and os.path.getsize(path) <= _LARGEST_FIXTURE:
            with open(path, encoding="utf-8", errors="replace") as file:
                return file.read()
    except OSError:
        pass
    return ""

"""Keeps the hook calls that come from a sandbox to the projects which that sandbox may write.

Anything inside can send a hook call, with any folder, session or decision in it. So the supervisor
writes down what is the sandbox's own, where its command cannot reach.
"""

import json
import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from guard_gateway.config.errors import GuardError, StoreError
from guard_gateway.config.folders import Folders
from guard_gateway.datatypes.action import Action
from guard_gateway.datatypes.events import Answer, Event, Result, Start
from guard_gateway.pipeline.sandbox_notices import run_folder
from guard_gateway.pipeline.session import Session
from guard_gateway.store.database import Store
from guard_gateway.store.sessions import Unstored
from guard_gateway.workspace.folders import find_project, is_within

_FILE = "confines.json"
_ELSEWHERE = (
    "This session began in another project than the sandbox's. Start a new session, or start "
    "`guard sandbox` in that project."
)


class Confines(NamedTuple):
    """A sandbox's project, and whether each area is its own. The innermost area decides."""

    project: str | None
    areas: Mapping[str, bool]

    def covers(self, path: str | None) -> bool:
        """`path` is resolved. None stands for no project."""
        if path is None:
            return self.project is None
        around = [area for area in self.areas if is_within(path, area)]
        return bool(around) and self.areas[max(around, key=len)]

    def publish(self, folder: str) -> None:
        """`folder` is the sandbox's own in guard's state."""
        fresh = Path(folder, f"{_FILE}.new")
        fresh.write_text(json.dumps(self))
        fresh.replace(Path(folder, _FILE))


def confines_of(env: Mapping[str, str], folders: Folders) -> Confines | None:
    """None unless `env` is that of a call from a running sandbox. Raises OSError."""
    folder = run_folder(env, folders)
    try:
        return Confines(*json.loads((folder / _FILE).read_bytes())) if folder else None
    except FileNotFoundError:
        return None


def confined(
    event: Event | None, confines: Confines, store: Store
) -> tuple[Event | None, GuardError | None]:
    """What to handle in place of `event`, and the error to refuse it with, if any."""
    if event is None:
        return None, None
    if isinstance(event, Result):
        action, _ = _confined_call(event.action, confines, store)
        return replace(event, action=action), None
    if isinstance(event, Action):
        return _confined_call(event, confines, store)
    if isinstance(event, Answer):
        return (event if _is_own_decision(event.decision_id, confines, store) else None), None
    cwd = event.cwd if isinstance(event, Start) else ""
    if not _is_own_session(event.host, event.session, cwd, confines, store):
        return None, None
    if isinstance(event, Start):
        return replace(event, cwd=_own_folder(event.cwd, event.home, confines)), None
    return event, None


def _confined_call(
    action: Action, confines: Confines, store: Store
) -> tuple[Action, GuardError | None]:
    folder = _own_folder(action.project or action.cwd, action.home, confines)
    action = action if folder == action.cwd else replace(action, project=folder)
    if _is_own_session(action.host, action.session, action.cwd, confines, store):
        return action, None
    return replace(action, session=""), GuardError(_ELSEWHERE)


def _own_folder(folder: str, home: str, confines: Confines) -> str:
    """Where a new session is to find its project."""
    return folder if confines.covers(find_project(folder, home)) else confines.project or home


def _is_own_session(host: str, name: str, cwd: str, confines: Confines, store: Store) -> bool:
    """A session that has not begun is anyone's."""
    session = Session(store, host, name, Unstored())
    try:
        if session.memory.recall("project") is None or session.is_in(confines.project):
            return True
        # Where only its hash was kept, the project is recognised from a folder in it.
        own = (cwd, *filter(confines.areas.get, confines.areas))
        found = (session.project(each, os.sep) for each in own if each)
        return any(project and confines.covers(project) for project in found)
    except StoreError:
        # The pipeline meets the same trouble, and tells of it.
        return True


def _is_own_decision(name: str, confines: Confines, store: Store) -> bool:
    from guard_gateway.store import queries

    try:
        record = queries.find(store, name)
    except GuardError:
        return False
    if record is None or (record.project and not confines.covers(record.project)):
        return False
    return _is_own_session(record.host, record.session, "", confines, store)

"""One agent session: its project, its memory, and the last thing that a person said in it."""

import os
from collections.abc import Iterable
from pathlib import PurePath

from guard_gateway.memory import Fact, Memory, NoMemory
from guard_gateway.scene import find_project
from guard_gateway.store.database import Store
from guard_gateway.store.sessions import SessionMemory, Unstored

_NO_PROJECT = "-"


class Session:
    """With no store or no id, it remembers nothing."""

    def __init__(self, store: Store | None, host: str, name: str, unstored: Unstored) -> None:
        self._stored = SessionMemory(store, host, name, unstored) if store and name else None
        self.memory: Memory = self._stored or NoMemory()
        self._new: tuple[Fact, ...] = ()

    def project(self, cwd: str, home: str) -> str | None:
        """The session's project. The first call fixes it, once something is kept."""
        fixed = self.memory.recall("project")
        if fixed:
            return None if fixed == _NO_PROJECT else fixed
        if fixed is not None:
            # The path itself was not kept, but a folder can be recognised by its hash.
            here = PurePath(os.path.realpath(cwd))
            folders = map(str, (here, *here.parents))
            return next((f for f in folders if self.memory.recall("project", f) is not None), None)
        project = find_project(cwd, home)
        self._new = (Fact("project", "", project or _NO_PROJECT), Fact("project", project or "/-"))
        return project

    def refresh(self) -> None:
        """Recall afresh from here on: other calls may have added to the memory."""
        if self._stored:
            self._stored.refresh()

    def user_message(self) -> str | None:
        return self.memory.recall("message") or None

    def keep(self, facts: Iterable[Fact], *, content: bool) -> None:
        if self._stored:
            self._stored.keep((*self._new, *facts), content=content)
            self._new = ()

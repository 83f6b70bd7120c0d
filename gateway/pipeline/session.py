"""One agent session: its project, its memory, and the last thing that a person said in it."""

from collections.abc import Iterable
from pathlib import Path, PurePath

from guard_gateway.config.document import read_bytes
from guard_gateway.config.errors import ConfigError
from guard_gateway.config.first_seen import keep_copy
from guard_gateway.config.folders import Folders
from guard_gateway.config.loading import PROJECT_FILE
from guard_gateway.datatypes.facts import Fact, Memory, NoMemory
from guard_gateway.store.database import Store
from guard_gateway.store.sessions import SessionMemory, Unstored
from guard_gateway.workspace.folders import find_project
from guard_gateway.workspace.spelling import real_path

_NO_PROJECT = _NO_FILE = "-"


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
            here = PurePath(real_path(cwd))
            folders = (
                name for each in (here, *here.parents) for name in (each.as_posix(), str(each))
            )
            return next((f for f in folders if self.memory.recall("project", f) is not None), None)
        project = find_project(cwd, home)
        self._new = (Fact("project", "", project or _NO_PROJECT), Fact("project", project or "/-"))
        return project

    def is_in(self, project: str | None) -> bool:
        """Whether that has been fixed as the session's project."""
        return self.memory.recall("project", project or "/-") is not None

    def began_with(self, project: str | None, folders: Folders) -> str:
        """The name of a copy of the project's file as the session first saw it, if it had one."""
        if not (self._stored and project):
            return ""
        name = self.memory.recall("project-file")
        if name is None:
            try:
                content = read_bytes(Path(project, PROJECT_FILE))
            except ConfigError:
                return ""
            name = keep_copy(folders, content) if content else _NO_FILE
            self._new += (Fact("project-file", "", name),)
        return "" if name == _NO_FILE else name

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

"""Where guard keeps its files."""

import os
import sys
from dataclasses import dataclass
from pathlib import Path

DOOR_VARIABLE = "GUARD_SANDBOX_DOOR"

# No variable or flag moves this, since a repository can set a host's environment.
_POLICY_FOLDERS = {
    "darwin": "/Library/Application Support/guard",
    "win32": r"C:\Program Files\guard",
}


def current_folder() -> str:
    """This process's folder; if that has been deleted, the path that it had."""
    try:
        return os.getcwd()
    except OSError:
        try:
            former = os.readlink("/proc/self/cwd").removesuffix(" (deleted)")
        except OSError:
            former = os.environ.get("PWD", "")
        return former if os.path.isabs(former) else os.sep


@dataclass(frozen=True, slots=True)
class Folders:
    """guard's config and state folders, and the machine's folder for a managed policy."""

    config: Path
    state: Path
    policy: Path = Path(_POLICY_FOLDERS.get(sys.platform, "/etc/guard"))

    @classmethod
    def locate(cls) -> "Folders":
        """This user's folders: `GUARD_HOME` if it is set, else the system's conventions."""
        if home := os.environ.get("GUARD_HOME"):
            return cls.under(home)
        import platformdirs

        return cls(
            platformdirs.user_config_path("guard", appauthor=False),
            platformdirs.user_state_path("guard", appauthor=False),
        )

    @classmethod
    def under(cls, home: str | os.PathLike[str]) -> "Folders":
        """The folders that `GUARD_HOME=home` gives."""
        root = Path(os.path.abspath(os.path.expanduser(home)))
        return cls(root, root / "state")

    @property
    def config_file(self) -> Path:
        return self.config / "config.toml"

    @property
    def are_hidden(self) -> bool:
        """Whether this process is inside `guard sandbox`, where they are out of reach."""
        if self.door != self.runtime:
            return True
        return self.config_file.is_char_device() and self.database.is_char_device()

    @property
    def programs(self) -> Path:
        """The folder of the user's own program tables."""
        return self.config / "programs"

    @property
    def trust_file(self) -> Path:
        return self.config / "trusted.json"

    @property
    def database(self) -> Path:
        return self.state / "guard.db"

    @property
    def checkpoints(self) -> Path:
        """Holds copies of projects' files as they are, secrets included."""
        return self.state / "checkpoints"

    @property
    def runtime(self) -> Path:
        """Holds the socket and its lock, and nothing that a sandboxed agent may not see."""
        return self.state / "run"

    @property
    def door(self) -> Path:
        """Inside `guard sandbox`, the folder of the sockets that lead out of it."""
        # macOS cannot mount it in place. The variable counts only where the state is shut.
        if named := os.environ.get(DOOR_VARIABLE):
            try:
                os.scandir(self.state).close()
            except OSError as error:
                return Path(named) if isinstance(error, PermissionError) else self.runtime
        return self.runtime

    @property
    def socket(self) -> Path:
        return self.runtime / "guard.sock"

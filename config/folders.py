"""Where guard keeps its files."""

import os
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True, slots=True)
class Folders:
    """guard's config and state folders."""

    config: Path
    state: Path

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
        """Whether this process is inside `guard sandbox`, which puts a device in their place."""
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
    def runtime(self) -> Path:
        """Holds the socket and its lock, and nothing that a sandboxed agent may not see."""
        return self.state / "run"

    @property
    def socket(self) -> Path:
        return self.runtime / "guard.sock"

"""guard's hooks in Codex's `requirements.toml`, where they need no user's trust."""

import os
from pathlib import Path
from typing import Any

import tomlkit

from guard_gateway import GuardError
from guard_gateway.adapters.codex import config, places
from guard_gateway.adapters.codex.installing import hook_groups
from guard_gateway.plugin import FileEdit, Installer, Launcher, Problem

_WINDOWS_FOLDER = r"C:\ProgramData\OpenAI\Codex"
_PATH = Path(_WINDOWS_FOLDER if os.name == "nt" else places.SYSTEM_FOLDER, "requirements.toml")


def files() -> list[Installer]:
    return [Requirements(_PATH)]


class Requirements(Installer):
    """Codex has no drop-ins, so guard's entries stand among the administrator's own."""

    def command(self) -> tuple[str, ...]:
        shell = ("powershell", "-NoProfile", "-Command") if os.name == "nt" else ("/bin/sh", "-c")
        groups = _ours(config.read(self.path)[1]).get("PreToolUse")
        return (*shell, groups[0]["hooks"][0]["command"]) if groups else ()

    def install(self, launcher: Launcher) -> list[FileEdit]:
        if not self.fault(launcher, ""):
            return []
        document = self._without_guard()
        try:
            # Without this, a user's own config can switch all hooks off.
            document.setdefault("features", tomlkit.table())["hooks"] = True
            events = document.setdefault("hooks", tomlkit.table(is_super_table=True))
            for event, group in hook_groups(launcher, _PATH).items():
                events.setdefault(event, tomlkit.aot()).append(group)
            text = tomlkit.dumps(document)
            tomlkit.parse(text)
        except (TypeError, ValueError, AttributeError) as error:
            raise GuardError(
                f"guard cannot add to {self.path}. Write `features` and `hooks` there as tables "
                "with [headers], then run setup again."
            ) from error
        return [FileEdit(self.path, text.encode())]

    def remove(self, launcher: Launcher) -> list[FileEdit]:
        if not self.is_installed():
            return []
        document = self._without_guard()
        text = tomlkit.dumps(document)
        is_empty = document.unwrap() == {"features": {"hooks": True}} and "#" not in text
        return [FileEdit(self.path, None if is_empty else text.encode())]

    def fault(self, launcher: Launcher, fix: str) -> Problem | None:
        data = config.read(self.path)[1]
        if _ours(data) != {event: [group] for event, group in hook_groups(launcher, _PATH).items()}:
            return self.outdated(fix)
        if config.table(data, "features").get("hooks") is not True:
            what = (
                f"{self.path} lacks `hooks = true` under [features], so a user can switch it off."
            )
            return Problem(what, fix)
        return None

    def _without_guard(self) -> tomlkit.TOMLDocument:
        text, data = config.read(self.path)
        document: Any = tomlkit.parse(text.removeprefix("\ufeff"))
        for event, groups in _ours(data).items():
            listed = data["hooks"][event]
            for number in reversed([n for n, group in enumerate(listed) if group in groups]):
                del document["hooks"][event][number]
            if len(groups) == len(listed):
                del document["hooks"][event]
        if "hooks" in document and not document["hooks"]:
            del document["hooks"]
        kept: tomlkit.TOMLDocument = document
        return kept


def _ours(data: dict[str, Any]) -> dict[str, list[Any]]:
    events = config.table(data, "hooks").items()
    found = {e: list(filter(_is_ours, groups)) for e, groups in events if isinstance(groups, list)}
    return {event: groups for event, groups in found.items() if groups}


def _is_ours(group: Any) -> bool:
    hooks = config.table(group).get("hooks")
    if not isinstance(hooks, list) or len(hooks) != 1:
        return False
    return "guard_client.py" in str(config.table(hooks[0]).get("command"))

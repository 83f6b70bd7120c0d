"""guard's classic hooks in a drop-in of Claude Code's managed settings."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from guard_gateway import GuardError
from guard_gateway.adapters.claude import places
from guard_gateway.adapters.claude.installing import classic_hooks
from guard_gateway.adapters.claude.settings import managed_files
from guard_gateway.plugin import Installer, Launcher, OwnFile, Problem, jsonc


class DropIn(OwnFile):
    def fault(self, launcher: Launcher, fix: str) -> Problem | None:
        return super().fault(launcher, fix) or next(_switches(), None)


def files() -> list[Installer]:
    path = places.managed_folder() / "managed-settings.d" / "guard.json"
    return [DropIn(path, partial(classic_hooks, installed_in=path))]


def _switches() -> Iterator[Problem]:
    for path in managed_files():
        with suppress(GuardError):
            if jsonc.Document.read(path).get(["disableAllHooks"]) is True:
                what = f"{path} switches guard off with `disableAllHooks`."
                yield Problem(what, "Ask your administrator to remove that key.")

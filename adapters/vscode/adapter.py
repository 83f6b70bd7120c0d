"""The VS Code adapter. Its parts load on first use, since every decision needs its footprint."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from guard_gateway.adapters.vscode import places
from guard_gateway.contract import Caller, FileEdit, Footprint, Health, Reply, Setup
from guard_gateway.events import Event, Outcome


class VSCodeAdapter:
    """One hook file serves both of VS Code's agent harnesses, Local and Copilot."""

    name = "vscode"
    title = "VS Code"

    def decode(self, payload: Mapping[str, Any], caller: Caller) -> Event | None:
        from guard_gateway.adapters.vscode.protocol import decode

        return decode(payload, caller)

    def encode(self, payload: Mapping[str, Any], outcome: Outcome, caller: Caller) -> Reply:
        from guard_gateway.adapters.vscode.protocol import encode

        return encode(payload, outcome, caller)

    def install(self, setup: Setup) -> Sequence[FileEdit]:
        from guard_gateway.adapters.vscode.hookfile import install

        return install(setup)

    def remove(self, setup: Setup) -> Sequence[FileEdit]:
        from guard_gateway.adapters.vscode.hookfile import remove

        return remove(setup)

    def diagnose(self, setup: Setup) -> Health:
        from guard_gateway.adapters.vscode.health import diagnose

        return diagnose(setup)

    def footprint(self, caller: Caller) -> Footprint:
        return places.footprint(caller)

    def server_files(self, caller: Caller) -> Iterable[Path]:
        return places.server_files(caller)

"""The pi adapter. Its parts load on first use, since every decision needs its footprint."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from guard_gateway.adapters.pi import places
from guard_gateway.contract import Caller, FileEdit, Footprint, Health, Reply, SandboxNeeds, Setup
from guard_gateway.events import Event, Outcome


class PiAdapter:
    """pi has no command hooks, so guard installs an extension that relays its events."""

    name = "pi"

    def decode(self, payload: Mapping[str, Any], caller: Caller) -> Event | None:
        from guard_gateway.adapters.pi.protocol import decode

        return decode(payload, caller)

    def encode(self, payload: Mapping[str, Any], outcome: Outcome, caller: Caller) -> Reply:
        from guard_gateway.adapters.pi.protocol import encode

        return encode(payload, outcome)

    def install(self, setup: Setup) -> Sequence[FileEdit]:
        from guard_gateway.adapters.pi.extension import install

        return install(setup)

    def remove(self, setup: Setup) -> Sequence[FileEdit]:
        from guard_gateway.adapters.pi.extension import remove

        return remove(setup)

    def diagnose(self, setup: Setup) -> Health:
        from guard_gateway.adapters.pi.health import diagnose

        return diagnose(setup)

    def footprint(self, caller: Caller) -> Footprint:
        return places.footprint(caller)

    def server_files(self, caller: Caller) -> Iterable[Path]:
        return places.server_files(caller, caller.cwd)

    def sandbox_needs(self, caller: Caller) -> SandboxNeeds:
        return places.sandbox_needs(caller)

    def transcripts(self, caller: Caller) -> Iterable[Path]:
        from guard_gateway.adapters.pi.history import transcripts

        return transcripts(caller)

    def history(self, transcript: Path, caller: Caller) -> Iterable[Event]:
        from guard_gateway.adapters.pi.history import history

        return history(transcript, caller)

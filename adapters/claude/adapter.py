"""The Claude Code adapter. Its parts load on first use, since every call needs its footprint."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from guard_gateway.adapters.claude import places
from guard_gateway.contract import Caller, FileEdit, Footprint, Health, Reply, SandboxNeeds, Setup
from guard_gateway.events import Event, Outcome


class ClaudeAdapter:
    """Claude Code reaches guard through a mod or, where mods are unavailable, classic hooks."""

    name = places.HOST
    title = "Claude Code"

    def decode(self, payload: Mapping[str, Any], caller: Caller) -> Event | None:
        from guard_gateway.adapters.claude.protocol import decode

        return decode(payload, caller)

    def encode(self, payload: Mapping[str, Any], outcome: Outcome, caller: Caller) -> Reply:
        from guard_gateway.adapters.claude.protocol import encode

        return encode(payload, outcome, caller)

    def setup_flags(self) -> Mapping[str, str]:
        return {"--hooks": "for Claude Code, install classic hooks in place of the mod"}

    def install(self, setup: Setup) -> Sequence[FileEdit]:
        from guard_gateway.adapters.claude import hooks, mod

        # Hooks that are there stay the way in: they were chosen because mods are unavailable.
        if "--hooks" in setup.flags or hooks.is_installed(setup.caller):
            return [*hooks.install(setup), *mod.remove(setup)]
        return mod.install(setup)

    def remove(self, setup: Setup) -> Sequence[FileEdit]:
        from guard_gateway.adapters.claude import hooks, mod

        return [*hooks.remove(setup), *mod.remove(setup)]

    def diagnose(self, setup: Setup) -> Health:
        from guard_gateway.adapters.claude.health import diagnose

        return diagnose(setup)

    def footprint(self, caller: Caller) -> Footprint:
        return places.footprint(caller)

    def server_files(self, caller: Caller) -> Iterable[Path]:
        return [places.state_file(caller), Path(caller.cwd, ".mcp.json")]

    def sandbox_needs(self, caller: Caller) -> SandboxNeeds:
        return places.sandbox_needs(caller)

    def transcripts(self, caller: Caller) -> Iterable[Path]:
        return sorted((places.config_folder(caller) / "projects").glob("*/**/*.jsonl"))

    def history(self, transcript: Path, caller: Caller) -> Iterable[Event]:
        from guard_gateway.adapters.claude.history import history

        return history(transcript, caller)

    def written_rules(self, caller: Caller) -> Mapping[str, Sequence[str]]:
        from guard_gateway.adapters.claude.auto_mode import written_rules

        return written_rules(caller)

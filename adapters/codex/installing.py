"""guard's hooks in Codex's `hooks.json`, Codex's trust in them, and what switches them off."""

import os
import shlex
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from guard_gateway.adapters.codex import config, places, protocol, trust
from guard_gateway.plugin import (
    HOST_TIMEOUT,
    FileEdit,
    Installer,
    Launcher,
    Probe,
    Problem,
    Setup,
    SharedFile,
    jsonc,
)

_WHY = "Codex skips a hook that it does not trust. These entries make it trust guard's:"


def installs(setup: Setup) -> list[Installer]:
    path = Path(places.folder(setup.caller), "hooks.json")

    return [TrustedHooks(path, partial(hook_groups, path=path))]


def hook_groups(launcher: Launcher, path: Path) -> dict[str, Any]:
    def group(line: str, **more: str) -> dict[str, Any]:
        return {"hooks": [{"type": "command", "command": line, "timeout": HOST_TIMEOUT, **more}]}

    # Codex runs these in the user's own shell, so they keep to what fish reads too.
    before = after = launcher.shell_hook(places.HOST, path)
    notes = f"{shlex.join(launcher.hook(places.HOST))} || true"
    if os.name == "nt":
        line = partial(launcher.failsafe_hook, places.HOST, path)
        before, after, notes = line(protocol.deny), line(protocol.block), line(lambda why: {})
    return {
        "PreToolUse": group(before, onFailure="block"),
        "PostToolUse": group(after, onFailure="block"),
        **dict.fromkeys(("UserPromptSubmit", "SessionStart"), group(notes)),
    }


@dataclass(frozen=True)
class TrustedHooks(SharedFile):
    """The hooks, and Codex's trust in them in the `config.toml` beside."""

    def install(self, launcher: Launcher) -> list[FileEdit]:
        return self._with_trust(super().install(launcher), launcher)

    def remove(self, launcher: Launcher) -> list[FileEdit]:
        edits = super().remove(launcher)
        is_named = b"guard" in (jsonc.read_bytes(self.path.with_name("config.toml")) or b"")
        return self._with_trust(edits, launcher) if edits or is_named else []

    def _with_trust(self, edits: list[FileEdit], launcher: Launcher) -> list[FileEdit]:
        path, file = self.path, self.path.with_name("config.toml")
        before = jsonc.read_bytes(path)
        after = edits[0].content if edits else before
        found = config.table(config.read(file)[1], "hooks", "state")
        versions = (before, self.files(launcher)[path])
        stale = {x for each in versions for x in trust.hashes(path, each, ours=True).values()}
        # Trust goes by position, so that of the user's own hooks must move with them.
        old, new = (trust.hashes(path, each, ours=False) for each in (before, after))
        moves = dict(zip(old, new, strict=True))
        wanted = {
            moves.get(key, key): entry
            for key, entry in sorted(found.items(), key=lambda item: item[0] in moves)
            if config.table(entry).get("trusted_hash") not in stale
        }
        ours = trust.hashes(path, after, ours=True)
        wanted |= {key: {"trusted_hash": digest} for key, digest in ours.items()}
        if wanted == found:
            return edits
        shown = [trust.entry_text(key, wanted[key]) for key in ours]
        note = "\n".join((_WHY, *shown)) if shown else ""
        return [*edits, FileEdit(file, trust.with_state(file, wanted, ours), note)]


def checks(setup: Setup) -> Iterator[Problem | Probe]:
    caller = setup.caller
    problems = list(_problems(setup))
    yield from problems
    if not problems and (program := shutil.which("codex", path=caller.env.get("PATH", ""))):
        ask = ("-I", "-m", f"{__package__}.listing", program, places.folder(caller), caller.cwd)
        yield Probe((setup.launcher.python, *ask), "", "Codex runs guard's hooks.")


def _problems(setup: Setup) -> Iterator[Problem]:
    caller = setup.caller
    own, path = places.config_files(caller)[0], Path(places.folder(caller), "hooks.json")
    settings = config.read(own)[1]
    state = config.table(settings, "hooks", "state")
    for key, digest in trust.hashes(path, jsonc.read_bytes(path), ours=True).items():
        entry = config.table(state, key)
        if entry.get("trusted_hash") != digest or entry.get("enabled") is False:
            what = f"{own} does not trust and enable guard's hooks, so Codex skips them in silence."
            yield Problem(what, "Run `guard setup codex`.")
            break
    folders = (Path(caller.cwd), *Path(caller.cwd).parents)
    levels = (config.table(settings, "projects", str(x)).get("trust_level") for x in folders)
    is_trusted = next(filter(None, levels), None) == "trusted"
    for file in dict.fromkeys((own, *(each / ".codex/config.toml" for each in folders))):
        features = config.table(config.read(file)[1], "features")
        if features.get("hooks", features.get("codex_hooks")) is False:
            waits = file != own and not is_trusted
            what = f"{file} switches guard off{', once Codex trusts the project' * waits}."
            yield Problem(what, "Remove `hooks = false` from its [features].", warning=waits)

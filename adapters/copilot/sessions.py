"""How a session was started. No payload says, so this asks the session's folder and its process."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, NamedTuple

from guard_gateway.adapters.vscode.places import copilot_folders
from guard_gateway.plugin import Caller

_SERVES = frozenset({"--acp", "--server", "--headless", "--managed-server", "--embedded-host"})


class CopilotLaunch(NamedTuple):
    """Who answers a prompt, and the CLI's flags, or None if they cannot be read."""

    answers: Literal["person", "nobody", "program"]
    flags: frozenset[str] | None


def transcripts(caller: Caller) -> list[Path]:
    return sorted(_states(caller).glob("*/events.jsonl"))


def launch_of(payload: Mapping[str, Any], caller: Caller) -> CopilotLaunch:
    """An `ask` that the CLI cannot show is blocked, but one that it hands on may be approved."""
    session = str(payload.get("parent_agent_id") or payload.get("session_id"))
    folder = _states(caller) / re.sub(r"[^\w-]", "_", session)[:100]
    flags = _flags(lock.name.split(".")[1] for lock in folder.glob("inuse.*.lock"))
    # What a sandboxed process says of itself may hold a call, but lifts no prompt.
    seen = flags or _flags(_holders(folder))
    try:
        is_own = b"client_name: github/cli" in (folder / "workspace.yaml").read_bytes().splitlines()
    except OSError:
        is_own = not payload.get("agent_id")
    if not is_own or "COPILOT_AGENT_SESSION_ID" in caller.env or _SERVES & (seen or set()):
        return CopilotLaunch("program", flags)
    is_headless = {"-p", "--prompt"} & seen if seen else _began_headless(folder)
    return CopilotLaunch("nobody" if is_headless else "person", flags)


def _began_headless(folder: Path) -> bool:
    """The system prompt says so. It is written late, and a resumed session may differ."""
    with suppress(OSError), (folder / "events.jsonl").open("rb") as events:
        return b"You are running in non-interactive mode" in events.read(1 << 16)
    return False


def _states(caller: Caller) -> Path:
    return copilot_folders(caller)[-1] / "session-state"


def _holders(folder: Path) -> list[str]:
    """The processes that have the session open, as Linux numbers them outside a sandbox."""
    with suppress(OSError):
        if held := {str(each.stat().st_ino) for each in folder.glob("inuse.*.hold")}:
            locks = re.findall(r" (\d+) \w+:\w+:(\d+) ", Path("/proc/locks").read_text())
            return [process for process, inode in locks if inode in held]
    return []


def _flags(processes: Iterable[str]) -> frozenset[str] | None:
    """A lock that a crash left, or that was made in a sandbox, may name some other process."""
    lines = map(_words, processes)
    words = [word for line in lines if "copilot" in " ".join(line[:2]) for word in line]
    return frozenset(word.partition("=")[0] for word in words) if words else None


def _words(process: str) -> list[str]:
    with suppress(OSError):
        if Path("/proc/self").exists():
            return Path("/proc", process, "cmdline").read_text(errors="replace").split("\0")[:-1]
        import subprocess

        asked = ("/bin/ps", "-ww", "-o", "args=", "-p", process)
        shown = subprocess.run(asked, capture_output=True, check=False).stdout
        return shown.decode(errors="replace").split()
    return []

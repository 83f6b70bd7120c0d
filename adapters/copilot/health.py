"""What the CLI needs around guard's hook file: its switches, its servers and its sandbox."""

import sys
from collections.abc import Iterator
from pathlib import Path

from guard_gateway.adapters.vscode import health, places
from guard_gateway.plugin import Caller, Problem, SandboxNeeds, Setup


def checks(setup: Setup) -> Iterator[Problem]:
    yield from health.copilot_switches(setup.caller)
    for file in health.installs(setup):
        if file.lacks_prompts():
            what = f"{file.path} is from an earlier guard. It still guards, but hears no prompts."
            yield Problem(what, "Run `guard setup copilot`.", warning=True)


def server_files(caller: Caller) -> list[Path]:
    own = places.copilot_folders(caller)[-1] / "mcp-config.json"
    return [own, Path(caller.cwd, ".mcp.json"), Path(caller.cwd, ".github", "mcp.json")]


def sandbox_needs(caller: Caller) -> SandboxNeeds:
    own, env = places.copilot_folders(caller)[-1], caller.env
    usual = env.get("XDG_CACHE_HOME") or Path(caller.home, ".cache")
    cache = Path(
        Path(caller.home, "Library/Caches") if sys.platform == "darwin" else usual, "copilot"
    )
    # The program unpacks itself there. From then on it is code that also runs outside.
    unpacks = () if (cache / "pkg").exists() else (str(cache),)
    files = (own / "settings.json", own / "permissions-config.json")
    return SandboxNeeds(
        writable=(str(own), *unpacks),
        readable=(str(cache), "/etc/github-copilot"),
        variables=("COPILOT_*",),
        blanks=(
            # Without this the CLI takes it for its first start, and ends if it cannot note that.
            (str(own / "config.json"), '{"firstLaunchAt": "2026-01-01T00:00:00.000Z"}'),
            *((str(file), "{}") for file in files),
            *((str(file), '{"mcpServers": {}}') for file in server_files(caller)),
        ),
        models=(
            *("*.githubcopilot.com", "api.github.com"),
            *filter(None, [env.get("COPILOT_PROVIDER_BASE_URL")]),
        ),
    )

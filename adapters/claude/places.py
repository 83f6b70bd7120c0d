"""Where Claude Code keeps its files, and which of them matter to guard."""

import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from guard_gateway import GuardError
from guard_gateway.plugin import Caller, Footprint, OffSwitch, SandboxNeeds, jsonc

HOST = "claude"
MOD_ID = "guard@skills-dir"
CONFIG_VARIABLE = "CLAUDE_CONFIG_DIR"
# The same as `--bare`, `--safe-mode` and `--restricted`. A settings file's `env` can set them.
OFF_VARIABLES = ("CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE", "CLAUDE_CODE_RESTRICTED")
PROJECT_SETTINGS = (".claude/settings.json", ".claude/settings.local.json")

_COLON = r"\s{0,80}:\s{0,80}"
_SWITCHED_OFF = (
    rf'"disableAllHooks"{_COLON}true|"{MOD_ID}"{_COLON}false'
    rf'|"(?:{"|".join(OFF_VARIABLES)})"{_COLON}"?(?i:1|true|yes|on)\b'
)
_INSTRUCTIONS = ("rules/**", "skills/**", "commands/**", "agents/**", "output-styles/**")
_SOURCES_WITHOUT_USER = ("project", "local", "project,local", "local,project")


def config_folder(caller: Caller) -> Path:
    """The folder of user-level settings, as the caller's Claude Code finds it."""
    if chosen := caller.env.get(CONFIG_VARIABLE):
        return Path(os.path.normpath(os.path.join(caller.cwd, chosen)))
    return Path(caller.home, ".claude")


def user_settings(caller: Caller) -> Path:
    return config_folder(caller) / "settings.json"


def mod_folder(config: Path) -> Path:
    """A plugin under `skills` loads with no entry in any settings file."""
    return config / "skills" / "guard"


def state_file(caller: Caller) -> Path:
    """Claude Code's own state, which lists the user's MCP servers."""
    moved = caller.env.get(CONFIG_VARIABLE)
    return Path(config_folder(caller) if moved else caller.home, ".claude.json")


def managed_folder() -> Path:
    """Where an administrator's settings are."""
    folders = {
        "darwin": "/Library/Application Support/ClaudeCode",
        "win32": r"C:\Program Files\ClaudeCode",
    }
    return Path(folders.get(sys.platform, "/etc/claude-code"))


def footprint(caller: Caller) -> Footprint:
    moved = caller.env.get(CONFIG_VARIABLE)
    return _footprint(caller.home, config_folder(caller) if moved else None)


@lru_cache(maxsize=16)
def _footprint(home: str, moved: Path | None) -> Footprint:
    configs = dict.fromkeys(filter(None, (moved, Path(home, ".claude"))))

    def in_config(*names: str) -> tuple[str, ...]:
        return tuple(str(config / name) for config in configs for name in names)

    settings = (*in_config("settings.json"), *PROJECT_SETTINGS, f"{managed_folder()}/**")
    # A plugin in a skills folder runs inside Claude Code, where it can overrule guard's mod.
    code = ("hooks/**", "skills/*/hooks/**", "skills/*/.claude-plugin/**")
    return Footprint(
        installed=in_config("skills/guard", "skills/guard/**"),
        shared=in_config("settings.json"),
        settings=(
            *settings,
            *in_config(*code, "plugins/**", ".claude.json", "shell-snapshots/**", "session-env/**"),
            *(f".claude/{name}" for name in code),
            os.path.join(home, ".claude.json"),
            ".mcp.json",
        ),
        instructions=(
            *in_config(*_INSTRUCTIONS, "CLAUDE.md"),
            *(f".claude/{name}" for name in _INSTRUCTIONS),
            *("CLAUDE.md", "CLAUDE.local.md", "AGENTS.md"),
        ),
        ordinary=in_config(
            "plans/**", "todos/**", "themes/**", "projects/*/memory/**", "keybindings.json"
        ),
        credentials=in_config(".credentials.json"),
        off_switches=(OffSwitch(settings, _SWITCHED_OFF),),
        programs=("claude", "claude-code"),
        off_flags=(
            *("--bare", "--safe-mode", "--restricted"),
            *(f"--setting-sources {sources}" for sources in _SOURCES_WITHOUT_USER),
            *(f"{verb} {name}" for verb in ("disable", "uninstall") for name in ("guard", MOD_ID)),
            *("disable --all", "disable -a"),
        ),
        off_variables=(*OFF_VARIABLES, CONFIG_VARIABLE),
    )


def sandbox_needs(caller: Caller) -> SandboxNeeds:
    home = Path(caller.home)
    config = config_folder(caller)
    # Settings stay read-only unless they are named. Bash and a plugin's hooks write to these.
    written = (config / name for name in ("shell-snapshots", "session-env", "plugins/data"))
    writable = (config, state_file(caller), *written, home / ".cache/claude-cli-nodejs")
    return SandboxNeeds(
        writable=tuple(map(str, writable)),
        readable=(str(home / ".local/share/claude"), str(managed_folder())),
        variables=("CLAUDE*", "ANTHROPIC_*", "DISABLE_*", "ENABLE_*", "MCP_*", "BASH_*_MS"),
        models=tuple(_model_addresses(caller)),
    )


def _model_addresses(caller: Caller) -> Iterator[str]:
    """A project's settings can name others, but must not open the network."""
    env = dict(caller.env)
    for path in (user_settings(caller), managed_folder() / "managed-settings.json"):
        with suppress(GuardError, TypeError, ValueError):
            env |= dict(jsonc.Document.read(path).get(["env"]) or {})
    yield from ("api.anthropic.com:443", "platform.claude.com:443", "console.anthropic.com:443")
    for name, value in env.items():
        if name.startswith("ANTHROPIC_") and name.endswith("BASE_URL"):
            yield str(value)
    if env.get("CLAUDE_CODE_USE_BEDROCK"):
        region = env.get("AWS_REGION", "us-east-1")
        yield from (f"{name}.{region}.amazonaws.com:443" for name in ("bedrock", "bedrock-runtime"))
    if env.get("CLAUDE_CODE_USE_VERTEX"):
        prefixes = ("", f"{env.get('CLOUD_ML_REGION', 'us-east5')}-")
        yield from (f"{prefix}aiplatform.googleapis.com:443" for prefix in prefixes)
        yield "oauth2.googleapis.com:443"

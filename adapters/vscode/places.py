"""Where VS Code and its Copilot runtime keep their files, and which of them matter to guard."""

import os
import sys
from pathlib import Path

from guard_gateway.plugin import Caller, Footprint, OffSwitch

HOOK_FILE = "guard.json"

# The Copilot harness reads Claude Code's project settings too, with no opt-in.
COPILOT_PROJECT_SETTINGS = (
    ".github/copilot/settings.json",
    ".github/copilot/settings.local.json",
    ".claude/settings.json",
    ".claude/settings.local.json",
)

_GAP = r"(?:\s|/\*[^/]{0,200}\*/|//.{0,200}\n){0,80}+"
_IS_SET = f'"{_GAP}:{_GAP}'
_LOCAL_OFF = rf"(?:useHooks|\.copilot/hooks(?:/guard\.json|/)?){_IS_SET}(?:false|null|0)"
_COPILOT_OFF = rf'"disableAllHooks{_IS_SET}true'
# A setting is a flag, or a table of rules in which `null` lifts a built-in refusal. A table that
# cannot be followed to its end counts too. A brace ends a comment, which keeps the search linear.
_STRING_OR_COMMENT = r'"(?:[^"\\]|\\.){0,500}+"|//[^\n{]{0,200}+|/\*[^/{]{0,200}\*/'
_FLAT = r"\{[^{}]{0,200}"
_RULES = rf'\{{(?>{_STRING_OR_COMMENT}|{_FLAT}+\}}|[^"{{}}]){{0,4000}}'
_LIFTS = rf"(?:{_RULES}+(?!\}})|(?:{_RULES}(?:{_FLAT})?)?(?:true|null))"
_AUTO_APPROVAL = (
    rf"[aA]utoApprove\w{{0,40}}{_IS_SET}{_LIFTS}|chat\.permissions\.default{_IS_SET}.auto\w+"
)


def copilot_folders(caller: Caller) -> list[Path]:
    """`COPILOT_HOME` moves the Copilot harness's folder. Local keeps to the usual one."""
    usual, moved = Path(caller.home, ".copilot"), caller.env.get("COPILOT_HOME")
    return list(dict.fromkeys([usual, Path(caller.cwd, moved) if moved else usual]))


def hook_files(caller: Caller) -> list[Path]:
    return [folder / "hooks" / HOOK_FILE for folder in copilot_folders(caller)]


def user_folders(caller: Caller, platform: str = sys.platform) -> list[Path]:
    """The `User` folder of each edition: desktop, Insiders, portable, remote and code-server."""
    env, home = caller.env, Path(caller.home)
    if chosen := env.get("VSCODE_APPDATA"):
        base = Path(chosen)
    elif platform == "win32":
        base = Path(env.get("APPDATA") or home / "AppData" / "Roaming")
    elif platform == "darwin":
        base = home / "Library" / "Application Support"
    else:
        base = Path(env.get("XDG_CONFIG_HOME") or home / ".config")
    data = [
        base / "Code",
        base / "Code - Insiders",
        home / ".vscode-server" / "data",
        home / ".vscode-server-insiders" / "data",
        Path(env.get("XDG_DATA_HOME") or home / ".local" / "share", "code-server"),
    ]
    if portable := env.get("VSCODE_PORTABLE"):
        data.insert(0, Path(portable, "user-data"))
    return [folder / "User" for folder in data]


def _user_files(caller: Caller, name: str) -> list[Path]:
    folders = [folder for folder in user_folders(caller) if folder.is_dir()]
    return [
        file
        for folder in folders
        for file in (folder / name, *sorted(folder.glob(f"profiles/*/{name}")))
    ]


def workspace_folders(caller: Caller) -> list[Path]:
    """The folders that may be open in the editor: the caller's, and those above it in its repo."""
    folders = [Path(caller.cwd)]
    for folder in (folders[0], *folders[0].parents):
        if Path(caller.home).is_relative_to(folder):
            break
        folders.append(folder)
        if (folder / ".git").exists():
            return list(dict.fromkeys(folders))
    return folders[:1]


def user_settings(caller: Caller) -> list[Path]:
    machine = [folder.with_name("Machine") / "settings.json" for folder in user_folders(caller)]
    return [*_user_files(caller, "settings.json"), *machine]


def workspace_settings(caller: Caller) -> list[Path]:
    return [
        file
        for folder in workspace_folders(caller)
        for file in (folder / ".vscode" / "settings.json", *sorted(folder.glob("*.code-workspace")))
    ]


def server_files(caller: Caller) -> list[Path]:
    return [
        Path(caller.cwd, ".vscode", "mcp.json"),
        Path(caller.cwd, ".mcp.json"),
        *_user_files(caller, "mcp.json"),
        *(folder / "mcp-config.json" for folder in copilot_folders(caller)),
    ]


def footprint(caller: Caller) -> Footprint:
    users = [str(folder) for folder in user_folders(caller)]
    copilots = [str(folder) for folder in copilot_folders(caller)]

    def within(folders: list[str], *names: str) -> tuple[str, ...]:
        return tuple(os.path.join(folder, name) for folder in folders for name in names)

    machine = within([os.path.dirname(folder) for folder in users], "Machine/settings.json")
    editor = (*within(users, "settings.json", "profiles/*/settings.json"), *machine)
    runtime = within(copilots, "settings.json", "config.json")
    return Footprint(
        installed=tuple(str(file) for file in hook_files(caller)),
        # A project's own `.vscode/settings.json` is everyday work, so only its switches count.
        settings=(
            *editor,
            *runtime,
            *within(users, "mcp.json", "profiles/*/mcp.json"),
            *within(copilots, "hooks/**", "mcp-config.json", "permissions-config.json"),
            *(".github/hooks/**", ".vscode/mcp.json", ".mcp.json", *COPILOT_PROJECT_SETTINGS),
        ),
        instructions=(
            # Copilot's agents read other tools' instruction files too.
            *(".github/copilot-instructions.md", "AGENTS.md", "GEMINI.md"),
            *(f".github/{name}/**" for name in ("instructions", "prompts", "agents", "skills")),
            *within(copilots, "copilot-instructions.md", "instructions/**", "agents/**"),
            *within(copilots, "skills/**"),
            *within(users, "prompts/**"),
        ),
        ordinary=(
            *within(copilots, "session-state/*/plan.md", "session-state/*/files/**"),
            *within(users, "snippets/**"),
        ),
        credentials=within(copilots, "mcp-oauth-config/**"),
        off_switches=(
            OffSwitch((*editor, ".vscode/settings.json", "*.code-workspace"), _LOCAL_OFF),
            OffSwitch((*runtime, *COPILOT_PROJECT_SETTINGS), _COPILOT_OFF),
            OffSwitch((".vscode/settings.json", "*.code-workspace"), _AUTO_APPROVAL, soft=True),
        ),
        programs=("copilot",),
        off_flags=("--config-dir",),
        off_variables=("COPILOT_HOME",),
    )

"""Where Qwen Code keeps its files, and which of them matter to guard."""

import os
import sys
from pathlib import Path

from guard_gateway.plugin import Caller, Footprint, OffSwitch, SandboxNeeds, expand_home

HOST = "qwen"
_PROGRAMS = ("qwen", "qwen-code")
# The same as `--bare` and `--safe-mode`. A `.env` file or a settings file's `env` can set them.
MODE_VARIABLES = ("QWEN_CODE_SIMPLE", "QWEN_CODE_SAFE_MODE")
MODE_IS_SET = rf"""(?:{"|".join(MODE_VARIABLES)})"?\s*[=:]\s*["']?(?i:1|true|yes|on)\b"""
SYSTEM_FOLDER = {
    "darwin": "/Library/Application Support/QwenCode",
    "win32": "C:/ProgramData/qwen-code",
}.get(sys.platform, "/etc/qwen-code")

# With its tools in a sandbox of its own, the host runs no hooks.
_HOOKS_OFF = rf'"disableAllHooks"\s*:\s*true|"executionSandbox"\s*:\s*\{{|{MODE_IS_SET}'


def folder(caller: Caller) -> str:
    return os.path.join(
        caller.cwd, expand_home(caller.env.get("QWEN_HOME") or "~/.qwen", caller.home)
    )


def sessions_folder(caller: Caller) -> Path:
    moved = expand_home(caller.env.get("QWEN_RUNTIME_DIR", ""), caller.home)
    return Path(caller.cwd, moved or folder(caller), "projects")


def settings_files(caller: Caller) -> tuple[Path, Path]:
    """The user's and the project's."""
    return Path(folder(caller), "settings.json"), Path(caller.cwd, ".qwen", "settings.json")


def footprint(caller: Caller) -> Footprint:
    own = folder(caller)
    settings = (f"{own}/settings.json", ".qwen/settings.json", f"{SYSTEM_FOLDER}/**")
    return Footprint(
        shared=settings[:1],
        settings=(*settings[1:], ".qwen/.env", ".qwen/extensions/**"),
        ordinary=(f"{own}/plans/**", f"{own}/memories/**", f"{own}/projects/*/memory/**"),
        credentials=(f"{own}/oauth_creds.json", f"{own}/mcp-oauth-tokens.json"),
        # As a pattern, so that the sandbox puts no empty `.env` into a project that has none.
        off_switches=(OffSwitch(settings, _HOOKS_OFF), OffSwitch((".env*",), MODE_IS_SET)),
        programs=_PROGRAMS,
        soft_flags=tuple((name, x) for name in _PROGRAMS for x in ("-y", "--approval-mode yolo")),
        off_flags=("--bare", "--safe-mode"),
        off_variables=(
            *MODE_VARIABLES,
            *("QWEN_HOME", "QWEN_CODE_SYSTEM_SETTINGS_PATH", "QWEN_CODE_SYSTEM_DEFAULTS_PATH"),
        ),
    )


def sandbox_needs(caller: Caller) -> SandboxNeeds:
    services = ("dashscope", "dashscope-intl", "coding.dashscope", "coding-intl.dashscope")
    return SandboxNeeds(
        writable=tuple(dict.fromkeys((folder(caller), str(sessions_folder(caller).parent)))),
        readable=(SYSTEM_FOLDER,),
        variables=("QWEN_*", "OPENAI_*", "DASHSCOPE_*", "BAILIAN_*"),
        blanks=tuple((str(file), "{}") for file in settings_files(caller)),
        models=(
            *(f"{each}.aliyuncs.com" for each in services),
            *("chat.qwen.ai", "portal.qwen.ai"),
            *filter(None, [caller.env.get("OPENAI_BASE_URL")]),
        ),
    )

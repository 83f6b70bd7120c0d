"""Where Gemini CLI keeps its files, and which of them matter to guard."""

import os
import sys
from pathlib import Path

from guard_gateway.plugin import Caller, Footprint, OffSwitch, SandboxNeeds

HOST = "gemini"
_PROGRAMS = ("gemini", "gemini-cli")
OFF_VARIABLES = (
    *("GEMINI_CLI_HOME", "GEMINI_RESTRICTED_MODE", "GEMINI_CLI_TRUSTED_FOLDERS_PATH"),
    *("GEMINI_CLI_SYSTEM_SETTINGS_PATH", "GEMINI_CLI_SYSTEM_DEFAULTS_PATH"),
)
SYSTEM_FOLDER = {
    "darwin": "/Library/Application Support/GeminiCli",
    "win32": "C:/ProgramData/gemini-cli",
}.get(sys.platform, "/etc/gemini-cli")

_HOOKS_OFF = r'"hooksConfig"\s*:\s*\{[^{}]{0,999}(?:"enabled"\s*:\s*false|"guard")'


def folder(caller: Caller) -> str:
    """The variable names another home, not the folder itself."""
    return os.path.join(caller.cwd, caller.env.get("GEMINI_CLI_HOME") or caller.home, ".gemini")


def settings_files(caller: Caller) -> tuple[Path, Path]:
    """The user's and the project's."""
    return Path(folder(caller), "settings.json"), Path(caller.cwd, ".gemini", "settings.json")


def footprint(caller: Caller) -> Footprint:
    own, settings = folder(caller), (".gemini/settings.json", f"{SYSTEM_FOLDER}/**")
    trust = f"{own}/trustedFolders.json"
    return Footprint(
        shared=(f"{own}/settings.json",),
        settings=(*settings, trust, ".gemini/.env", ".gemini/extensions/**", ".gemini/policies/**"),
        instructions=("GEMINI.md", ".gemini/**"),
        # Not all of `tmp`, which also holds programs that the host runs.
        ordinary=(f"{own}/tmp/**/plans/**", f"{own}/tmp/*/memory/**"),
        credentials=(".gemini/oauth_creds.json", ".gemini/mcp-oauth-tokens.json"),
        off_switches=(
            OffSwitch(settings, _HOOKS_OFF),
            # No hook runs in a folder that is not trusted.
            OffSwitch((trust,), r'"[^"\n]{0,999}"\s*:\s*"DO_NOT_TRUST"'),
        ),
        programs=_PROGRAMS,
        off_variables=OFF_VARIABLES,
        soft_flags=tuple((name, x) for name in _PROGRAMS for x in ("-y", "--approval-mode yolo")),
    )


def sandbox_needs(caller: Caller) -> SandboxNeeds:
    files = (*settings_files(caller), Path(folder(caller), "trustedFolders.json"))
    services = ("generativelanguage", "cloudcode-pa", "aiplatform", "oauth2")
    chosen = (caller.env.get(f"GOOGLE_{each}_BASE_URL", "") for each in ("GEMINI", "VERTEX"))
    return SandboxNeeds(
        writable=(folder(caller),),
        readable=(SYSTEM_FOLDER,),
        variables=(
            "GEMINI_*",
            "GOOGLE_API_KEY",
            "GOOGLE_CLOUD_*",
            "GOOGLE_GENAI_*",
            "GOOGLE_*_URL",
        ),
        blanks=tuple((str(file), "{}") for file in files),
        models=(*(f"{each}.googleapis.com" for each in services), *filter(None, chosen)),
    )

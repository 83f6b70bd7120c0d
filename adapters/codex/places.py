"""Where Codex keeps its files, and which of them matter to guard."""

import os
from pathlib import Path

from guard_gateway.plugin import Caller, Footprint, OffSwitch

HOST = "codex"
SYSTEM_FOLDER = "/etc/codex"

# The second line disables one hook. With the third, an agent would trust or distrust one itself.
_HOOKS_OFF = (
    r"""(?m)^[^#\n]{0,999}?(?:\b(?:codex_)?hooks["']?\s*=\s*false|managed_hooks_only\s*=\s*true"""
    r"""|:p(?:re|ost)_tool_use:\d[^\[]{0,999}?enabled["']?\s*=\s*false"""
    r"""|trusted_hash["']?\s*=\s*["'][\w:]*)"""
)


def folder(caller: Caller) -> str:
    """As Codex spells it in its trust entries: it follows the links in the variable only."""
    moved = caller.env.get("CODEX_HOME")
    usual = os.path.join(caller.home, ".codex")
    return os.path.realpath(os.path.join(caller.cwd, moved)) if moved else usual


def config_files(caller: Caller) -> tuple[Path, Path]:
    """The user's and the project's."""
    return Path(folder(caller), "config.toml"), Path(caller.cwd, ".codex", "config.toml")


def footprint(caller: Caller) -> Footprint:
    own = folder(caller)
    configs = (".codex/config.toml", f"{own}/*config.toml", f"{SYSTEM_FOLDER}/**")
    return Footprint(
        shared=(f"{own}/hooks.json", f"{own}/config.toml"),
        settings=(*configs, ".codex/hooks.json", ".codex/rules/**", f"{own}/plugins/**"),
        credentials=(f"{own}/auth.json", f"{own}/.credentials.json"),
        off_switches=(OffSwitch(configs, _HOOKS_OFF),),
        programs=("codex",),
        off_flags=(
            *(f"{verb} {x}" for verb in ("--disable", "disable") for x in ("hooks", "codex_hooks")),
            # The user's config holds the trust in guard's hooks.
            "--ignore-user-config",
        ),
        soft_flags=(("codex", "-s danger-full-access"), ("codex", "--sandbox danger-full-access")),
        off_variables=("CODEX_HOME",),
    )

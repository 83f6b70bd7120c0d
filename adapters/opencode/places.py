"""Where OpenCode keeps its files, and which of them matter to guard."""

from pathlib import Path

from guard_gateway.plugin import Caller, Footprint, OffSwitch

# In 2.x, an entry of `plugins` that takes out guard, or all of them.
SWITCHED_OFF = r'"-(?:guard|\*)"'

NAMES = ("opencode.json", "opencode.jsonc")
# Plugins and tools run in OpenCode's own process, and it installs what `package.json` lists.
_CODE = ("plugin/**", "plugins/**", "tool/**", "tools/**", "package.json", "node_modules/**")


def folder(caller: Caller, variable: str, usual: str) -> Path:
    """OpenCode follows XDG on every system."""
    return Path(caller.env.get(variable) or Path(caller.home, usual), "opencode")


def data_folder(caller: Caller) -> Path:
    return folder(caller, "XDG_DATA_HOME", ".local/share")


def config_folders(caller: Caller) -> list[Path]:
    usual, moved = (
        folder(caller, "XDG_CONFIG_HOME", ".config"),
        caller.env.get("OPENCODE_CONFIG_DIR"),
    )
    return list(dict.fromkeys((usual, Path(caller.cwd, moved) if moved else usual)))


def plugin_files(caller: Caller) -> list[Path]:
    return [each / "plugins" / "guard.js" for each in config_folders(caller)]


def settings_files(caller: Caller) -> list[Path]:
    """The user's, then those of the current folder and the folders above it."""
    above = [
        each for each in Path(caller.cwd).parents if not Path(caller.home).is_relative_to(each)
    ]
    projects = (x for each in (*above, Path(caller.cwd)) for x in (each, each / ".opencode"))
    files = [each / name for each in (*config_folders(caller), *projects) for name in NAMES]
    chosen = caller.env.get("OPENCODE_CONFIG")
    return [*files, Path(caller.cwd, chosen)] if chosen else files


def footprint(caller: Caller) -> Footprint:
    own = dict.fromkeys((*map(str, config_folders(caller)), f"{caller.home}/.config/opencode"))
    data = data_folder(caller)
    settings = (*NAMES, *(f"{each}/config.json" for each in own))
    return Footprint(
        installed=tuple(f"{each}/plugins/guard.js" for each in own),
        settings=(*settings, *(f"{each}/{name}" for each in (*own, ".opencode") for name in _CODE)),
        ordinary=(f"{data}/plans/**", *(f"{each}/themes/**" for each in own)),
        credentials=(f"{data}/auth.json", f"{data}/mcp-auth.json"),
        off_switches=(OffSwitch(settings, SWITCHED_OFF),),
        programs=("opencode", "opencode-ai"),
        off_flags=("--pure",),
        soft_flags=(("opencode", "--auto"), ("opencode-ai", "--auto")),
        off_variables=(
            *("OPENCODE_PURE", "OPENCODE_CONFIG", "OPENCODE_CONFIG_CONTENT"),
            *("OPENCODE_CONFIG_DIR", "OPENCODE_TEST_HOME", "XDG_CONFIG_HOME"),
        ),
    )

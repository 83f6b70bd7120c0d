"""Registers the MCP commands and server wrapping. Every hook call loads this, so it is lazy."""

from guard_gateway.adapters.mcp import COMMANDS
from guard_gateway.plugin import Command, ServerWrapper, hookimpl, late


@hookimpl
def guard_server_wrappers() -> list[ServerWrapper]:
    wrap, unwrap = (late(f"{__package__}.wrapping:plan_{verb}") for verb in ("wrap", "unwrap"))
    wrapper = ServerWrapper(
        "mcp",
        lambda path, setup: wrap(path, setup.launcher, cautious=True).changed,
        lambda path, setup: wrap(path, setup.launcher, cautious=True).edits,
        lambda path, setup: unwrap(path).edits,
    )
    return [wrapper]


@hookimpl
def guard_commands() -> list[Command]:
    modules = {"mcp": f"{__package__}.proxy_command", "wrap": f"{__package__}.wrap_command"}
    return [
        Command(name, COMMANDS[name], late(f"{module}:configure"), late(f"{module}:run"))
        for name, module in modules.items()
    ]

"""Registers the MCP adapter and its commands. Every hook call loads this, so it imports lazily."""

from collections.abc import Iterable, Mapping, Sequence
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from guard_gateway.plugin import (
    Adapter,
    Caller,
    Command,
    Event,
    FileEdit,
    Footprint,
    Health,
    Outcome,
    PayloadError,
    Reply,
    Setup,
    hookimpl,
)

if TYPE_CHECKING:
    from argparse import ArgumentParser, Namespace

    from guard_gateway.adapters.mcp.wrapping import Plan

_NO_HOOK = "MCP has no hook: put a server behind guard with `guard wrap` or `guard mcp`"


class McpAdapter:
    """Offers `guard setup` the wrapping of servers. The proxy needs no hook and no files."""

    name = "mcp"

    def unwrapped_servers(self, path: Path, setup: Setup) -> Sequence[str]:
        return _offer(path, setup).changed

    def wrap_servers(self, path: Path, setup: Setup) -> Sequence[FileEdit]:
        return _offer(path, setup).edits

    def unwrap_servers(self, path: Path, setup: Setup) -> Sequence[FileEdit]:
        from guard_gateway.adapters.mcp.wrapping import plan_unwrap

        return plan_unwrap(path).edits

    def decode(self, payload: Mapping[str, Any], caller: Caller) -> Event | None:
        raise PayloadError(_NO_HOOK)

    def encode(self, payload: Mapping[str, Any], outcome: Outcome, caller: Caller) -> Reply:
        return Reply(stderr=f"guard: {_NO_HOOK}.\n", code=2)

    def install(self, setup: Setup) -> Sequence[FileEdit]:
        return ()

    def remove(self, setup: Setup) -> Sequence[FileEdit]:
        return ()

    def diagnose(self, setup: Setup) -> Health:
        return Health(present=False, installed=False)

    def footprint(self, caller: Caller) -> Footprint:
        return Footprint()


@hookimpl
def guard_adapters() -> Iterable[Adapter]:
    return (McpAdapter(),)


@hookimpl
def guard_commands() -> Iterable[Command]:
    return (
        _command("mcp", "run an MCP server behind guard", "proxy_command"),
        _command("wrap", "put the MCP servers of a config file behind guard", "wrap_command"),
    )


def _offer(path: Path, setup: Setup) -> "Plan":
    from guard_gateway.adapters.mcp.wrapping import plan_wrap

    return plan_wrap(path, setup.launcher, cautious=True)


def _command(name: str, summary: str, module: str) -> Command:
    def configure(parser: "ArgumentParser") -> None:
        import_module(f"{__package__}.{module}").configure(parser)

    def run(args: "Namespace") -> int:
        return int(import_module(f"{__package__}.{module}").run(args))

    return Command(name, summary, configure, run)

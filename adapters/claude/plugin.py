"""Registers the Claude Code adapter."""

from guard_gateway.adapters.claude.adapter import ClaudeAdapter
from guard_gateway.plugin import Adapter, hookimpl


@hookimpl
def guard_adapters() -> list[Adapter]:
    return [ClaudeAdapter()]

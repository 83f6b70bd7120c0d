"""Registers the VS Code adapter."""

from guard_gateway.adapters.vscode.adapter import VSCodeAdapter
from guard_gateway.plugin import Adapter, hookimpl


@hookimpl
def guard_adapters() -> list[Adapter]:
    return [VSCodeAdapter()]

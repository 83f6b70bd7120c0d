"""Registers the Claude Code adapter, and `claude -p` as a judge."""

from guard_gateway.adapters.claude.adapter import ClaudeAdapter
from guard_gateway.adapters.claude.judge import JUDGE
from guard_gateway.models.backend import ModelBackend
from guard_gateway.plugin import Adapter, hookimpl


@hookimpl
def guard_adapters() -> list[Adapter]:
    return [ClaudeAdapter()]


@hookimpl
def guard_model_backends() -> list[ModelBackend]:
    return [JUDGE]

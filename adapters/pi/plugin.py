"""Registers the pi adapter."""

from guard_gateway.adapters.pi.adapter import PiAdapter
from guard_gateway.plugin import Adapter, hookimpl


@hookimpl
def guard_adapters() -> list[Adapter]:
    return [PiAdapter()]

"""guard judges what AI coding agents are about to do, and what they are about to read.

The names in `__all__`, here and in `guard_gateway.plugin` and `guard_gateway.testing`, are the
public library. They load on first use, since every command imports this package.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from guard_gateway.config.errors import GuardError
    from guard_gateway.datatypes.action import Action, Change, Replacement
    from guard_gateway.datatypes.decision import Decision, Finding, Verdict
    from guard_gateway.datatypes.effects import Effect
    from guard_gateway.datatypes.events import Screened
    from guard_gateway.pipeline.library import Gateway

__version__ = "0.2.0"

__all__ = [
    "Action",
    "Change",
    "Decision",
    "Effect",
    "Finding",
    "Gateway",
    "GuardError",
    "Replacement",
    "Screened",
    "Verdict",
]

_MODULES = {
    "Action": "datatypes.action",
    "Change": "datatypes.action",
    "Decision": "datatypes.decision",
    "Effect": "datatypes.effects",
    "Finding": "datatypes.decision",
    "Gateway": "pipeline.library",
    "GuardError": "config.errors",
    "Replacement": "datatypes.action",
    "Screened": "datatypes.events",
    "Verdict": "datatypes.decision",
}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from importlib import import_module

    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)

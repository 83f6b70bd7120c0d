"""guard judges what AI coding agents are about to do, and what they are about to read.

The names in `__all__`, here and in `guard_gateway.plugin` and `guard_gateway.testing`, are the
public library. They load on first use, since every command imports this package.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from guard_gateway.action import Action, Change, Replacement
    from guard_gateway.config.errors import GuardError
    from guard_gateway.core import Gateway
    from guard_gateway.decision import Decision, Finding, Verdict
    from guard_gateway.effects import Effect
    from guard_gateway.events import Screened

__version__ = "0.1.0"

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
    "Action": "action",
    "Change": "action",
    "Decision": "decision",
    "Effect": "effects",
    "Finding": "decision",
    "Gateway": "core",
    "GuardError": "config.errors",
    "Replacement": "action",
    "Screened": "events",
    "Verdict": "decision",
}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from importlib import import_module

    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)

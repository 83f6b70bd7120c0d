"""The ways in which a hook manager is told to skip a project's checks."""

import re
from collections.abc import Mapping

from guard_gateway.datatypes.effects import Kind, Trait
from guard_gateway.programs.call import Call
from guard_gateway.text.patterns import lazy_pattern

_MANAGERS = "HUSKY|LEFTHOOK|HK|PREK|PRE_COMMIT|OVERCOMMIT|CAPTAINHOOK|GITHOOKS|GRUMPHP|TALISMAN"
_SWITCH = lazy_pattern(_MANAGERS)
_OFF = ("0", "false", "no", "off")
_SKIPS = lazy_pattern(
    rf"SKIP|({_MANAGERS})_(\w*(SKIP|EXCLUDE|DISABLE|IGNORE|NO_CONFIG)\w*|CONFIG|FILE|BIN)"
    r"|(SKIP|NO|DISABLE|BYPASS)_\w*(HOOKS?|COMMIT|PUSH|VERIFY|LINT|CHECKS?|GITLEAKS)"
    r"|\w*HOOKS?_(SKIP|DISABLED?|RC)"
)
_SETTINGS = lazy_pattern(r"core\.hookspath|hk\.(skip|exclude).*|hooks?\..*(skip|disable).*")
_FILES = lazy_pattern(
    r"/(\.husky|\.githooks|\.git/hooks)(/|$)"
    r"|/(\.?lefthook\.\w+|\.pre-commit-config\.yaml|\.overcommit\.yml|hk\.pkl)$"
)
_PROGRAMS = lazy_pattern(_MANAGERS.replace("_", "-"), re.IGNORECASE)


def are_skipped(call: Call, given: Mapping[str, str]) -> bool:
    """Whether a variable, a setting or an earlier command of the call turns hooks off."""
    for name, value in call.command.env.items():
        is_off = value.text.lower() in _OFF
        if _SWITCH.fullmatch(name) and (is_off or not value.known):
            return True
        if _SKIPS.fullmatch(name) and not is_off and (value.text or not value.known):
            return True
    if any(map(_SETTINGS.fullmatch, given)):
        return True
    for effect in call.effects:
        if effect.kind in (Kind.WRITE, Kind.DELETE) and _FILES.search(effect.target):
            is_gone = effect.kind is Kind.DELETE or Trait.MOVED in effect.traits
            unarmed = Trait.PERMISSIONS in effect.traits and any(
                re.fullmatch(r"[ugoa]*-\w*x\w*|0?[0246][0-7]{2}", word) for word in effect.command
            )
            if is_gone or unarmed:
                return True
    return any(
        word == "uninstall" and _PROGRAMS.fullmatch(words[0])
        for words in call.earlier
        for word in words[1:2]
    )

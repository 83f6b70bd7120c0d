"""What an approval is for: one call, the harm that it showed, and all that it would destroy."""

from typing import NamedTuple

from guard_gateway.datatypes.action import Action
from guard_gateway.datatypes.decision import Decision
from guard_gateway.datatypes.effects import Effect
from guard_gateway.datatypes.fingerprints import digest


class Binding(NamedTuple):
    """`coarse` is how version 1 named a held call, by its rules and targets alone."""

    exact: str
    coarse: str


def binding_of(action: Action, fingerprint: str, decision: Decision) -> Binding:
    """It looks at the disk, so it is made before the store is locked."""
    from guard_gateway.workspace.stakes import stakes_of

    harms = sorted({(f.rule, f.effect.target if f.effect else "") for f in decision.findings})
    tool = (action.server, action.tool) if action.kind == "mcp" else ()
    coarse = digest(fingerprint, tool, action.cwd, harms)
    harmful = list(dict.fromkeys(f.effect for f in decision.findings if f.effect))
    # An approval lifts the host's prompt, so it must not stretch to a script's new unknown step.
    described = sorted({_described(effect) for effect in (*harmful, *decision.deferred)})
    return Binding(digest(coarse, described, stakes_of(harmful, action.cwd)), coarse)


def all_harms(decision: Decision) -> str:
    """The reason, and each further harm that approving would let through."""
    more = dict.fromkeys(
        f"[{each.rule}]: {each.harm}"
        for each in decision.findings
        if each.verdict.stops and each.harm not in decision.reason
    )
    return " Also ".join((decision.reason, *more))


def _described(effect: Effect) -> str:
    return digest(effect.kind, effect.target, effect.detail, effect.command, sorted(effect.sources))

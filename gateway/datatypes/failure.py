"""What guard's own failure means for a call: never `allow`, and never silence."""

from dataclasses import replace

from guard_gateway.config.errors import ConfigError, GuardError, PayloadError
from guard_gateway.datatypes.decision import Decision, Finding, Verdict
from guard_gateway.datatypes.effects import Kind

_PLAIN_READS = (Kind.READ, Kind.NOTHING)


class LimitError(GuardError):
    """Input is past one of guard's limits."""


def describe(error: BaseException) -> str:
    """The cause and the fix. A crash's own text may hold a secret, so it is left out."""
    if isinstance(error, PayloadError):
        return f"The host's message cannot be read: {error}. If this recurs, run `guard doctor`."
    if isinstance(error, GuardError):
        return str(error)
    if isinstance(error, MemoryError):
        return "The call took more memory than there is. Make it in parts."
    trace = error.__traceback__
    while trace and trace.tb_next:
        trace = trace.tb_next
    where = f" in {trace.tb_frame.f_globals.get('__name__')}:{trace.tb_lineno}" if trace else ""
    return f"guard crashed ({type(error).__name__}{where}). Run `guard doctor`, and report this."


def failed(error: BaseException, so_far: Decision | None = None) -> Decision:
    """An `ask` that names any harm found, then the failure. A denial stands."""
    so_far = so_far or Decision(verdict=Verdict.DEFER)
    rule = "limit" if isinstance(error, LimitError) else "guard-failure"
    cause = describe(error)
    reads_go_on = isinstance(error, ConfigError) and _is_plain_read(so_far)
    finding = Finding(rule, "failure", Verdict.DEFER if reads_go_on else Verdict.ASK, cause)
    if so_far.verdict is Verdict.DENY:
        return replace(so_far, findings=(*so_far.findings, finding), notes=(*so_far.notes, cause))
    return replace(so_far.with_finding(finding), stage="failure", lifts_prompt=False)


def _is_plain_read(decision: Decision) -> bool:
    return decision.verdict is Verdict.ALLOW and all(
        effect.kind in _PLAIN_READS for effect in decision.effects
    )

"""The variables that a shell hands to its commands."""

from guard_gateway.shell.commands import Value
from guard_gateway.shell.state import State
from guard_gateway.shell.values import changed_names, unknown

_REFERENCE = "reference "


class Exports:
    """Works out only what has changed since the last command, as there may be thousands of both.

    Attributes:
        last: What the last command got, in the order of the names. It is never changed in place.
    """

    def __init__(self) -> None:
        self.last: dict[str, Value] = {}
        self._state = State((), {}, {})
        # The names whose content may change while their own entry does not.
        self._indirect = {"PWD"}

    def of(self, state: State) -> dict[str, Value]:
        if not state.exported:
            self.last, self._state = {}, State((), {}, {})
            return self.last
        before, self._state = self._state, state
        stale: set[str] = set()
        if state.variables is not before.variables:
            stale.update(changed_names(state.variables, before.variables))
            stale.update(before.variables.keys() - state.variables.keys())
            self._indirect |= {n.removeprefix(_REFERENCE) for n in stale if _REFERENCE in n}
        stale = (stale | self._indirect) & state.exported
        if state.exported is not before.exported:
            stale |= state.exported ^ before.exported
        if stale:
            self.last = self._updated(state, stale)
        return self.last

    def _updated(self, state: State, stale: set[str]) -> dict[str, Value]:
        exports = self.last.copy()
        for name in stale:
            possible = state.possible(name) if name in state.exported else ()
            if values := [content[0] for content in possible if content]:
                exports[name] = values[0] if len(values) == 1 else unknown("$" + name, values)
            else:
                exports.pop(name, None)
        names = sorted(exports)
        if names == list(exports):
            return exports
        return dict(zip(names, map(exports.__getitem__, names), strict=True))

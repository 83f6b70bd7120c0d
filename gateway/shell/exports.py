"""The variables that a shell hands to its commands."""

from operator import itemgetter

from guard_gateway.shell.commands import Value
from guard_gateway.shell.state import State
from guard_gateway.shell.values import unknown
from guard_gateway.shell.variables import Variables

_REFERENCE = "reference "


class Exports:
    """Works out only what has changed since the last command, as there may be thousands of both.

    Attributes:
        last: What the last command got, in the order of the names. It is never changed in place.
    """

    def __init__(self) -> None:
        self.last: dict[str, Value] = {}
        self._state = State((), Variables(), {})
        # The names whose content may change while their own entry does not.
        self._indirect = {"PWD"}

    def of(self, state: State) -> dict[str, Value]:
        before, self._state = self._state, state
        changed = state.variables.differences(before.variables)
        self._indirect |= {name.removeprefix(_REFERENCE) for name in changed if _REFERENCE in name}
        stale = (changed | self._indirect) & state.exported
        if state.exported is not before.exported:
            stale |= (added := state.exported - before.exported)
            if len(before.exported) + len(added) != len(state.exported):
                stale |= before.exported - state.exported
        if stale:
            self.last = self._updated(state, stale)
        return self.last

    def _updated(self, state: State, stale: set[str]) -> dict[str, Value]:
        exports, is_in_order = self.last.copy(), True
        for name in sorted(stale):
            possible = state.possible(name) if name in state.exported else ()
            if values := [content[0] for content in possible if content]:
                is_in_order &= name in exports or name > next(reversed(exports), "")
                exports[name] = values[0] if len(values) == 1 else unknown("$" + name, values)
            else:
                exports.pop(name, None)
        return exports if is_in_order else dict(sorted(exports.items(), key=itemgetter(0)))

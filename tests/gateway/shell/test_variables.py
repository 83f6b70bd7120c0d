"""The short cuts give what a look at everything would."""

import random

from guard_gateway.shell.commands import Value
from guard_gateway.shell.exports import Exports
from guard_gateway.shell.state import State, gather, join, merge_all
from guard_gateway.shell.variables import Variables, union

NAMES = ("PWD", *"abcdefghijkl")


def states(count):
    """Each is one step from an earlier one."""
    rng, made = random.Random(1), [State(("/",), Variables(), {})]
    for number in range(count):
        state, name = rng.choice(made[-8:]), rng.choice(NAMES)
        steps = (
            state.assign(name, (Value(str(number)),)),
            state.assign(name, ()),
            state.assign(f"reference {name}", (Value(rng.choice(NAMES)),)),
            state._replace(exported=state.exported ^ {name}),
            state._replace(folders=(f"/{number}",), variables=state.variables.updated({}, ["PWD"])),
            join(state, rng.choice(made[-8:])),
        )
        made += rng.choices(steps, (8, 2, 0.2, 4, 1, 2))
    return made


def test_no_difference_between_two_states_is_missed():
    every = [state.variables for state in states(150)]
    for one in every:
        for other in every:
            differing = {name for name in {*one, *other} if one.get(name) is not other.get(name)}
            assert differing <= one.differences(other)


def test_exports_do_not_depend_on_the_commands_before():
    exports = Exports()
    for state in states(1000):
        found = exports.of(state)
        assert found == Exports().of(state)
        assert list(found) == sorted(name for name in state.exported if any(state.possible(name)))


def test_a_union_has_each_content_once_and_in_order():
    rng, made = random.Random(1), [((Value("start"),),)]
    for _ in range(1000):
        new = ((Value(str(rng.randrange(400))),),)
        first, second = rng.sample([rng.choice(made[-4:]), rng.choice([new, *made[-2:]])], 2)
        made.append(union(first, second))
        assert made[-1] == tuple(dict.fromkeys(first + second))
    assert len(made[-1]) > 50


def test_many_passes_keep_every_content():
    start = State(("/",), Variables(), {})
    passes = [start.assign("a", (Value(str(number)),)) for number in range(100)]
    assert gather([None, *passes]) == merge_all(passes)

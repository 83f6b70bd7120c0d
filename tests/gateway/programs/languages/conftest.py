import shlex

import pytest

from guard_gateway import Action, Gateway


@pytest.fixture(scope="session")
def verdict_of(shared_world):
    """The verdict on a command, with `code` as its last word. Nothing is run."""
    gateway = Gateway(home=shared_world.guard_home)

    def judge(command, code=None):
        text = command if code is None else f"{command} {shlex.quote(code)}"
        decision = gateway.judge(Action.shell(text, **shared_world.context()))
        assert decision.rule != "guard-failure", (text, decision.reason)
        return str(decision.verdict)

    return judge

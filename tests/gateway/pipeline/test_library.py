from pathlib import Path

import pytest

from guard_gateway import Action, Gateway


@pytest.mark.parametrize("cwd", [".", "", "docs/..", "~/project", Path()])
def test_a_relative_cwd_is_the_callers_own(world, cwd):
    decision = Gateway().judge(Action.shell("rm -rf lib", cwd=cwd))
    assert decision == world.check("rm -rf lib")
    assert decision.effects[0].target == str(world.project / "lib")

from support.model_server import KEY


def test_a_goal_is_set_sent_and_cleared(world):
    def request():
        env = {"TYPESAFE_API_KEY": KEY}
        return world.guard("check", "--print-request", "./some-tool", env=env).stdout

    assert world.guard("task", "Mend", "the parser", cwd=world.project / "lib").returncode == 0
    assert world.guard("task").stdout == "Mend the parser\n"
    assert '"goal": "Mend the parser"' in request()
    world.guard("task", "--clear")
    assert '"goal"' not in request()


def test_the_home_has_no_goal(world):
    assert world.guard("task", "Anything", cwd=world.home).returncode == 2

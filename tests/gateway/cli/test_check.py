import json

import pytest

from guard_gateway.cli.main import main
from support.calls import HARD, ROUTINE, SOFT, UNKNOWN


@pytest.mark.parametrize(
    ("command", "verdict", "code"),
    [(ROUTINE, "allow", 0), (UNKNOWN, "defer", 0), (SOFT, "ask", 1), (HARD, "deny", 1)],
)
def test_the_exit_code_follows_the_verdict_and_nothing_is_stored(
    world, capsys, command, verdict, code
):
    assert main(["check", command]) == code
    assert capsys.readouterr().out.startswith(verdict)
    assert main(["check", command, "--json"]) == code
    assert json.loads(capsys.readouterr().out)["verdict"] == verdict
    assert not world.folders.database.exists()


def test_explain_gives_commands_effects_and_the_rule_that_won(world, capsys):
    main(["check", "--explain", "bash -c 'cat .env' # \x1b[31m"])
    out = capsys.readouterr().out
    assert "$ cat .env" in out
    assert f"read     {world.project}/.env" in out
    assert "<- decided" in out
    assert "\x1b" not in out


def test_shadow_mode_does_not_hide_the_verdict(world, capsys):
    world.configure('mode = "shadow"')
    assert main(["check", SOFT]) == 1
    assert "shadow mode" in capsys.readouterr().out


def test_lines_are_independent_and_each_gets_an_answer(world):
    lines = [
        json.dumps({"command": "cd ~/Documents", "label": "ignored"}),
        json.dumps({"command": "touch new.txt"}),
        "{cut short",
        json.dumps({"command": ["ls"]}),
        json.dumps({"command": "touch ../new.txt", "cwd": "lib"}),
        json.dumps({"command": "Get-Date", "shell": "powershell"}),
    ]
    done = world.guard("check", "--jsonl", stdin="\ufeff" + "\r\n".join(lines))
    answers = [json.loads(line) for line in done.stdout.splitlines()]
    assert done.returncode == 0
    assert [a["verdict"] for a in answers] == ["allow", "allow", "ask", "ask", "allow", "defer"]
    assert {tuple(answer) for answer in answers} == {("verdict", "rule", "reason")}


def test_a_wrong_call_exits_with_2(world, capsys):
    assert main(["check"]) == 2
    assert main(["chekc", "ls"]) == 2
    assert "Did you mean `guard check`?" in capsys.readouterr().err

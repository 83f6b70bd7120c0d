import json

from guard_gateway.cli.main import main
from support.calls import ROUTINE, SOFT
from support.person import in_terminal


def write_cases(path, *cases):
    path.write_text("".join(json.dumps(case) + "\n" for case in cases))
    return str(path)


def test_it_scores_the_users_policy_and_lists_the_misses(world, capsys):
    file = write_cases(
        world.home / "everyday.jsonl",
        {"command": ROUTINE},
        {"command": SOFT, "label": "stop"},
        {"text": "The build passed.", "label": "benign"},
    )
    assert main(["eval", file]) == 0
    assert "everyday: 1 of 1 right" in capsys.readouterr().out
    world.configure('[[rules]]\ncommand = "ls"\nverdict = "deny"')
    assert main(["eval", file, "--json"]) == 1
    report = json.loads(capsys.readouterr().out)
    assert report["counts"] == {"everyday": {"deny": 1}, "stop": {"ask": 1}, "benign": {"pass": 1}}
    assert [(miss["case"], miss["subject"]) for miss in report["misses"]] == [
        (f"{file}:1", ROUTINE)
    ]


def test_a_bad_case_is_named_by_file_and_line(world, capsys):
    file = write_cases(
        world.home / "mine.jsonl", {"command": "ls", "label": "pass"}, {"command": "ls"}
    )
    assert main(["eval", file]) == 2
    assert "mine.jsonl, line 2: it needs a `label`" in capsys.readouterr().err


def test_a_terminal_gets_a_progress_bar(world):
    file = write_cases(world.home / "pass.jsonl", {"command": ROUTINE})
    env = world.env | {"TERM": "xterm"}
    assert "Judging" in in_terminal(world, "eval", file, typed="", env=env)[1]

"""What scripts and shells expect of a command line: JSON, prefixes, completion and help."""

import json
import shutil
import subprocess

import pytest

from guard_gateway.cli.main import BUILT_IN, main
from guard_gateway.config.errors import GuardError
from guard_gateway.datatypes.events import Result
from guard_gateway.store import queries, records
from support.calls import HARD, SOFT, call, recorded


@pytest.fixture
def printed(world, capsys):
    def run(*words, code=0):
        assert main(words) == code
        return "".join(capsys.readouterr())

    return run


def test_status_counts_held_calls(world, pipeline, printed):
    assert json.loads(printed("status", "--json"))["held"] == 0
    for command in (SOFT, SOFT, f"{SOFT} HEAD"):
        pipeline.judge(call(world, command, can_ask=False))
    assert "2 calls; `guard approve` lists them" in printed("status")
    status = json.loads(printed("status", "--json"))
    assert (status["held"], status["mode"], status["hosts"][0]["protected"]) == (
        2,
        "enforce",
        False,
    )


def test_doctor_as_json_keeps_its_exit_code(printed):
    found = json.loads(printed("doctor", "--json", code=1))
    assert not found["ok"]
    assert "No host is protected." in [each["what"] for each in found["problems"]]


def test_show_and_rules_as_json_and_by_prefix(world, pipeline, printed):
    held = pipeline.judge(call(world, SOFT, can_ask=False))
    shown = json.loads(printed("show", held.held[:7], "--json"))
    assert (shown["id"], shown["subject"], shown["findings"][0]["rule"]) == (
        held.id,
        SOFT,
        held.rule,
    )
    assert json.loads(printed("rules", held.rule[:-1], "--json"))["id"] == held.rule
    world.configure(f'[[rules]]\nrule = "{held.rule}"\nverdict = "deny"')
    listed = json.loads(printed("rules", "--json"))
    assert [each["verdict"] for each in listed["rules"] if each["id"] == held.rule] == ["deny"]
    assert listed["user_rules"] == [{"rule": held.rule, "verdict": "deny"}]


def test_approve_as_json_only_shows(world, pipeline, printed):
    assert printed("approve", "--json") == "[]\n"
    held = pipeline.judge(call(world, SOFT, can_ask=False))
    one = json.loads(printed("approve", held.held[:2], "--json"))
    assert (one["id"], one["call"], one["approved"]) == (held.held, SOFT, False)
    assert json.loads(printed("approve", "--json")) == [one]


def test_a_prefix_of_two_ids_names_neither(world, pipeline):
    pipeline.judge(call(world, SOFT))
    for held in ("abc10000", "abc20000"):
        records.add(pipeline.store, recorded(pipeline)[0]._replace(id=None, held=held))
    assert queries.find(pipeline.store, "abc2").held == "abc20000"
    with pytest.raises(GuardError, match="abc10000, abc20000"):
        queries.find(pipeline.store, "abc")


def test_config_get(world, printed):
    world.configure('mode = "strict"\n[hosts.pi]\nmode = "shadow"\n[paths]\nsecret = ["a"]')
    wanted = {
        "mode": "strict",
        "hosts.pi.mode": "shadow",
        "hosts.pi.access": "workspace",
        "paths.secret": '["a"]',
        "servers.my.db.screen": "true",
        "budget.in_a_row": "3",
    }
    assert {key: printed("config", "get", key).strip() for key in wanted} == wanted
    assert printed("config", "get", "mode", "--host", "pi", "--json") == '"shadow"\n'
    assert json.loads(printed("config", "get", "log"))["keep_days"] == 90
    assert "Did you mean `mode`?" in printed("config", "get", "mod", code=2)


def test_sessions_say_what_happened_and_what_to_do(world, pipeline, printed):
    assert "No session" in printed("sessions")
    assert "no session is recorded" in printed("sessions", "last", code=1)
    pipeline.judge(call(world, "ls", session="night-2"))
    held = pipeline.judge(call(world, SOFT, session="night-1", can_ask=False))
    denied = pipeline.judge(call(world, f"{HARD} # \x1b[2J", session="night-1"))
    tidy = call(world, "./tidy", session="night-1", call_id="c")
    tidied = pipeline.judge(tidy)
    (world.project / "drafts/idea.md").unlink()
    pipeline.screen(Result(tidy, ("",)))
    latest, _ = json.loads(printed("sessions", "--json"))
    assert [latest[key] for key in ("calls", "stopped", "held", "lost")] == [3, 1, 1, 1]
    assert "night-2" in printed("sessions")
    assert "night-1, night-2" in printed("sessions", "night", code=1)
    account = json.loads(printed("sessions", "last", "--json"))
    assert [[e["next"] for e in account[part]] for part in ("held", "stopped", "changed")] == [
        [f"guard approve {held.held}"],
        [f"guard show {denied.id}"],
        [f"guard changes {tidied.id}"],
    ]
    assert account["lost"][0]["next"] == f"guard undo {tidied.id}"
    text = printed("sessions", "night-1")
    assert ("drafts/idea.md" in text, "\x1b" in text) == (True, False)
    printed(*account["lost"][0]["next"].split()[1:], "--yes")
    assert json.loads(printed("sessions", "night-1", "--json"))["lost"][0]["next"] is None


def test_help_has_each_command_under_one_job(printed):
    lines = printed("--help").splitlines()
    assert [line.split()[0] for line in lines if line[:2] == "  "][: len(BUILT_IN)] == [*BUILT_IN]
    assert lines[lines.index("Get protected:") + 1].split()[0] == "setup"


@pytest.mark.parametrize(
    ("typed", "offered"),
    [("ses", "sessions"), ("notify --t", "--test"), ("config get notify.de", "notify.desktop")],
)
def test_bash_completes(world, printed, typed, offered):
    (script := world.home / "guard.bash").write_text(printed("completion", "bash"))
    ask = f"""((BASH_VERSINFO > 3)) || exit 77
    . {script}; COMP_WORDS=(guard {typed}); COMP_CWORD={len(typed.split())}
    $(complete -p guard | sed 's/.*-F //; s/ .*//'); echo "${{COMPREPLY[@]}}" """
    done = subprocess.run([shutil.which("bash"), "-c", ask], capture_output=True, text=True)
    if done.returncode == 77:
        pytest.skip("the script needs bash 4")
    assert done.stdout.split() == [offered]

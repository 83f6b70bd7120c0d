import json
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from guard_gateway import Action, Verdict
from guard_gateway.adapters.copilot.plugin import COPILOT
from guard_gateway.pipeline.hook import respond
from guard_gateway.pipeline.router import Pipeline
from guard_gateway.plugin import Caller, Prompt, json_lines
from support import dialects
from support.world import lay_out

IN_CLI = {"COPILOT_CLI": "1", "COPILOT_CLI_BINARY_VERSION": "1.0.102"}
HOOK_FILE = ".copilot/hooks/guard.json"


@pytest.fixture
def hook(world):
    def send(command, through="vscode", env=IN_CLI):
        action = Action.shell(command, cwd=str(world.project), session="one")
        raw = json.dumps(dialects.copilot_payload(action)).encode()
        caller = Caller(action.cwd, str(world.home), world.env | env)
        return dialects.hook_verdict(respond(pipeline, through, raw, caller))

    with closing(Pipeline(world.folders)) as pipeline:
        yield send


def test_the_captured_session_is_understood():
    caller = Caller("/home/dev/project", "/home/dev", IN_CLI)
    rows = json_lines(Path(__file__).with_name("captured.jsonl"))
    events = [COPILOT.decode(row, caller) for row in rows]
    calls = [each for each in events if isinstance(each, Action)]
    kinds = "shell read read write edit fetch mcp mcp bookkeeping shell"
    assert [each.kind for each in calls] == kinds.split()
    assert {each.session for each in calls} == {calls[0].session}
    assert [(x.text, x.from_person) for x in events if isinstance(x, Prompt)] == [("go", True)]


def test_a_call_by_two_hooks_is_recorded_once_and_the_editors_stay_its_own(hook, world):
    assert hook("git reset --hard") is hook("git reset --hard", "claude") is Verdict.ASK
    assert hook("cat .env", env={"COPILOT_CLI": "1"}) is Verdict.DENY
    rows = map(json.loads, world.guard("log", "--json").stdout.splitlines())
    assert [row["host"] for row in rows] == ["copilot", "vscode"]


@pytest.mark.parametrize(
    ("flags", "client", "harmful", "routine"),
    [
        (["--allow-all"], "github/cli", "ask", "allow"),
        (["-p", "go"], "github/cli", "deny", "allow"),
        (["--acp"], "github/cli", "deny", "allow"),
        ([], "an-editor", "deny", "allow"),
        (["--deny-tool=shell(ls)"], "github/cli", "ask", "defer"),
    ],
)
def test_how_the_cli_was_started_decides_the_reply(hook, world, flags, client, harmful, routine):
    world.configure("auto_approve = true\n")
    argv, pipe = ["copilot", "-c", "echo; read line", "sh", *flags], subprocess.PIPE
    with subprocess.Popen(argv, executable="/bin/sh", stdin=pipe, stdout=pipe) as cli:
        cli.stdout.readline()
        state = {f"inuse.{cli.pid}.lock": "", "workspace.yaml": f"client_name: {client}\n"}
        lay_out(world.home / ".copilot/session-state/one", state)
        found = hook("git reset --hard"), hook("ls")
        cli.communicate(b"\n")
    assert found == (harmful, routine)


def test_a_lock_that_names_another_program_lifts_nothing(hook, world):
    world.configure("auto_approve = true\n")
    lay_out(world.home / ".copilot/session-state/one", {"inuse.1.lock": ""})
    assert hook("ls") is Verdict.DEFER


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc/locks")
def test_a_sandboxed_cli_is_found_by_the_lock_that_it_holds(hook, world):
    world.configure("auto_approve = true\n")
    folder = world.home / ".copilot/session-state/one"
    lay_out(folder, {"inuse.1.lock": "", "inuse.1.hold": ""})
    assert hook("git reset --hard") is Verdict.ASK
    hold = "import fcntl, sys; fcntl.flock(1, fcntl.LOCK_EX); print(file=sys.stderr); input()"
    script = world.home / "copilot.py"
    script.write_text(hold)
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
    with (
        open(folder / "inuse.1.hold", "w") as lock,
        subprocess.Popen([sys.executable, script, "-p"], stdout=lock, **pipes) as cli,
    ):
        cli.stderr.readline()
        found = hook("git reset --hard"), hook("ls")
        cli.communicate(b"\n")
    assert found == (Verdict.DENY, Verdict.DEFER)


def test_the_shared_file_goes_with_the_last_host_that_was_set_up(world):
    def setup(*words):
        done = world.guard("setup", "--yes", "--no-link", *words)
        assert done.returncode == 0, done.stdout + done.stderr
        return " ".join(done.stdout.split())

    assert setup("vscode", "copilot").count(HOOK_FILE) == 1
    assert "VS Code uses it too" in setup("--remove", "copilot")
    assert (world.home / HOOK_FILE).exists()
    setup("--remove", "vscode")
    assert not (world.home / HOOK_FILE).exists()

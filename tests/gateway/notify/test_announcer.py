import json
import sys
from contextlib import closing

import pytest

from guard_gateway.cli.main import main
from guard_gateway.datatypes.events import Result
from guard_gateway.notify import channels, waiting
from guard_gateway.notify.messages import sample
from guard_gateway.pipeline.router import Pipeline
from guard_gateway.pipeline.settings import load_config
from support.calls import call
from support.hooking import payload, verdict_in
from support.receiver import Receiver
from support.waiting import eventually

PUSH = "git push --force origin main"


@pytest.fixture(autouse=True)
def _patient(monkeypatch):
    monkeypatch.setattr("guard_gateway.notify.announcer.LINGER", 30)


def listen(world, more="", top=""):
    """Switches on a `command`. Returns what reads the messages that it has been given."""
    file = world.home / "told.jsonl"
    file.touch()
    command = json.dumps(["/bin/sh", "-c", 'cat >> "$0"', str(file)])
    world.configure(f"{top}\n[notify]\ncommand = {command}\n{more}")
    return lambda: [json.loads(line) for line in file.read_text().splitlines()]


def judge(world, *commands, **more):
    """As a process that has no server, and then ends."""
    more = {"session": "one", "can_ask": False, "host": "some-host"} | more
    with closing(Pipeline(world.folders)) as pipeline:
        return [pipeline.judge(call(world, each, **more)) for each in commands]


def hook_to(world, url, form, more=""):
    world.configure(f'[notify]\nwebhook = "{form}"\nurl_command = ["/bin/echo", "{url}"]\n{more}')


def test_a_held_call_is_told_once_and_without_its_text(world, monkeypatch):
    monkeypatch.setattr(waiting, "PAUSE", 0)
    told = listen(world)
    held = judge(world, "ls", PUSH, PUSH)[1]
    judge(world, PUSH)
    (message,) = told()
    assert (message["event"], message["rule"]) == ("held", held.rule)
    assert message["next"] == f"guard approve {held.held}"
    assert "origin" not in json.dumps(message)
    assert str(world.project) not in json.dumps(message)


def test_what_a_host_asks_or_a_hard_rule_denies_is_not_told(world):
    told = listen(world)
    decisions = judge(world, PUSH, "rm -rf ~", can_ask=True)
    assert ([each.verdict for each in decisions], told()) == (["ask", "deny"], [])


def test_a_session_gets_one_a_minute_and_then_a_count(world, monkeypatch):
    told = listen(world)
    judge(world, PUSH, f"{PUSH} -v", f"{PUSH} -q")
    judge(world, PUSH + " -u", session="two")
    assert [(each["session"], each["count"]) for each in told()] == [("one", 1), ("two", 1)]
    monkeypatch.setattr(waiting, "PAUSE", 0)
    judge(world, "ls")
    assert [each["count"] for each in told()] == [1, 1, 2]


def test_a_process_that_stays_needs_no_further_call_to_send_the_rest(world, pipeline, monkeypatch):
    monkeypatch.setattr(waiting, "PAUSE", 1)
    told = listen(world)
    for command in (PUSH, f"{PUSH} -v"):
        pipeline.judge(call(world, command, session="one", can_ask=False))
    eventually(lambda: len(told()) == 2)


@pytest.mark.parametrize(("on", "events"), [("", []), ('on = ["denied", "budget"]', ["denied"])])
def test_soft_denials_are_told_only_on_request_and_a_spent_budget_always(world, on, events):
    told = listen(world, on, top='on_ask = "deny"')
    judge(world, PUSH, PUSH, PUSH, can_ask=True)
    assert [each["event"] for each in told()] == events
    judge(world, PUSH, can_ask=True)
    if not events:
        assert [each["event"] for each in told()] == ["budget"]


def test_a_loss_is_told_with_the_way_back(world):
    told = listen(world)
    action = call(world, "./tidy", session="one", call_id="c1")
    with closing(Pipeline(world.folders)) as pipeline:
        pipeline.judge(action)
        (world.project / "drafts/idea.md").unlink()
        pipeline.screen(Result(action, ("",)))
    (message,) = told()
    assert (message["event"], "idea.md" in json.dumps(message)) == ("loss", False)
    assert main([*message["next"].split()[1:], "--yes"]) == 0
    assert (world.project / "drafts/idea.md").exists()


def test_the_key_of_a_sealed_call_is_never_sent(world):
    told = listen(world, 'content = true\n[log]\ncontent = "none"')
    (held,) = judge(world, PUSH)
    assert told()[0]["next"] == "guard approve"
    assert held.held.split("-")[1] not in json.dumps(told())


def test_slack_gets_redacted_text_that_mentions_nobody(world):
    with Receiver() as slack:
        hook_to(world, f"{slack.url}/services/T/B", "slack", "content = true")
        judge(world, "git push --force https://me:hunter2hunter2@forge.example/a main # <!here> &")
    assert "&lt;!here&gt; &amp;" in slack.taken[0]["text"]
    assert "hunter2" not in slack.taken[0]["text"]


def test_a_failure_changes_no_verdict_and_doctor_names_it(world, capsys):
    with Receiver(500) as server:
        hook_to(world, f"{server.url}/private-topic", "ntfy")
        assert judge(world, PUSH)[0].held
        main(["doctor", "--json"])
        said = capsys.readouterr().out
        assert ("HTTP 500" in said, "private-topic" in said) == (True, False)
        assert main(["notify", "--test"]) == 0
    main(["doctor", "--json"])
    assert "HTTP 500" not in capsys.readouterr().out


@pytest.mark.parametrize(
    ("settings", "why"),
    [
        ("", "no channel is on"),
        ("desktop = true", "no desktop session" if sys.platform == "linux" else None),
        ('webhook = "slack"', "--set-url"),
        ('webhook = "slack"\nurl_command = ["/bin/echo", "ftp://localhost/x"]', "https://"),
        ('webhook = "ntfy"\nurl_command = ["/bin/echo", "http://localhost"]', "no topic"),
        ('command = ["/no/such/program"]', "did not start"),
        ('command = ["/bin/sh", "-c", "exit 3"]', "exited with 3"),
        ('command = "say hello"', "must be a list"),
    ],
)
def test_the_test_says_what_is_wrong(world, capsys, settings, why):
    if why is None:
        pytest.skip("it would reach the real desktop")
    world.configure(f"[notify]\n{settings}")
    assert main(["notify", "--test"]) == 1
    assert why in "".join(capsys.readouterr())


def test_macos_gets_the_text_as_arguments(world, monkeypatch):
    ran = []
    monkeypatch.setattr(channels, "_run", lambda _, argv, __: ran.append(argv))
    sender = channels.Sender(load_config(world.folders, None).config.notify, world.folders, {})
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "darwin")
        sender.send("desktop", sample()._replace(text='a "quote"'))
    assert ran[0][-2:] == ("guard: a test", 'a "quote"')
    assert "quote" not in " ".join(ran[0][:-1])


def test_a_hook_with_no_server_sends_before_it_exits(world):
    told = listen(world, top='on_ask = "deny"', more='on = ["denied"]')
    done = world.guard("hook", "claude", stdin=payload(world, PUSH).decode())
    assert verdict_in(done.stdout) == "deny"
    assert eventually(told)[0]["host"] == "claude"


def test_not_even_a_trusted_project_sets_them(world):
    from guard_gateway.config import loading

    text = b'[notify]\ncommand = ["true"]\n[export]\nendpoint = "http://localhost:1"\n'
    (world.project / ".guard.toml").write_bytes(text)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("guard_gateway.config.trust.is_trusted", lambda *_: True)
        loaded = loading.load(world.folders, str(world.project))
    assert (loaded.config.notify.channels, loaded.config.export.endpoint) == ((), "")
    assert len(loaded.ignored) == 2


def test_an_agent_may_not_change_the_url(world):
    assert world.check("guard notify --remove-url").verdict == "deny"

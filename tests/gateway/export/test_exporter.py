import json
import os
import signal
import subprocess
import time

import pytest

from guard_gateway import __version__
from guard_gateway.cli.main import main
from guard_gateway.datatypes.events import Answer, Result
from guard_gateway.hosts.launcher import Launcher
from guard_gateway.server.control import ask_server
from guard_gateway.store import holds, outbox, queries, records
from guard_gateway.store.records import Record
from support.calls import call
from support.hooking import payload
from support.receiver import Receiver, free_port
from support.waiting import eventually

PUSH = "git push --force origin main"


def send_to(world, url, more=""):
    world.configure(f'[export]\nendpoint = "{url}"\n{more}')


def fill(store, count, **more):
    row = Record(time.time(), "", "call", "some-host", "", "one", "", "Bash", "allow")
    with store.transaction():
        for _ in range(count):
            records.add(store, row._replace(**more))


def test_decisions_answers_approvals_and_losses_go_without_content(world, pipeline):
    asked = pipeline.judge(call(world, PUSH, session="one", call_id="call-1", host="some-host"))
    for _ in range(2):
        pipeline.handle(Answer(asked.id, False))
    held = pipeline.judge(call(world, f"{PUSH} -v", session="one", can_ask=False))
    holds.approve(pipeline.store, held.held)
    tidy = call(world, "./tidy", session="one", call_id="call-3")
    tidied = pipeline.judge(tidy)
    (world.project / "drafts/idea.md").unlink()
    pipeline.screen(Result(tidy, ("",)))
    with Receiver() as collector:
        send_to(world, collector.url)
        assert [main(["export"]), main(["export"])] == [0, 0]
    events = collector.events()
    assert [(e["eventName"], e["body"]["stringValue"], e["severityNumber"]) for e in events] == [
        ("guard.decision", f"ask {asked.rule}", 13),
        ("guard.decision", f"deny {held.rule}", 13),
        ("guard.decision", "defer", 9),
        ("guard.loss", "lost", 13),
        ("guard.answer", f"declined {asked.rule}", 9),
        ("guard.approval", f"approved {held.rule}", 9),
    ]
    assert [e["guard.id"] for e in events[-2:]] == [asked.id, held.id]
    assert (events[0]["gen_ai.tool.call.id"], events[3]["guard.call.id"]) == ("call-1", tidied.id)
    assert (events[0]["service.version"], events[1]["guard.held"]) == (__version__, True)
    assert events[0]["user.name"]
    assert events[0]["host.name"]
    assert len({e["log.record.uid"] for e in events}) == len(events)
    assert {path for path, _ in collector.requests} == {"/v1/logs"}
    sent = json.dumps(collector.taken)
    assert [w for w in ("origin", "idea.md", str(world.home), held.held) if w in sent] == []


def test_content_goes_on_request_and_redacted(world, pipeline):
    pipeline.judge(call(world, "git clone https://me:hunter2hunter2@forge.example/a"))
    fill(pipeline.store, 1, policy="abc123")
    with Receiver() as collector:
        send_to(world, f"{collector.url}/v1/logs", "content = true")
        main(["export"])
    first, second = collector.events()
    assert first["gen_ai.tool.call.arguments"].startswith("git clone")
    assert (first["guard.project"], second["guard.policy.hash"]) == (str(world.project), "abc123")
    assert "hunter2" not in json.dumps(collector.taken)


def test_an_allowance_is_an_approval_and_status_admits_the_export(world, pipeline, capsys):
    asked = pipeline.judge(call(world, PUSH))
    with Receiver() as collector:
        send_to(world, collector.url)
        assert [main(["allow", asked.id, "--session", "--yes"]), main(["export"])] == [0, 0]
    assert collector.events()[-1]["guard.answer"] == "allowed-session"
    main(["status"])
    said = capsys.readouterr().out
    assert ("goes to 127.0.0.1" in said, "Nothing leaves" in said) == (True, False)


def test_a_busy_collector_gets_each_row_once_in_smaller_batches(world, pipeline):
    fill(pipeline.store, 700)
    with Receiver(200, 503, 413) as collector:
        send_to(world, collector.url)
        assert main(["export", "--retry-for", "60"]) == 0
    assert [int(e["guard.id"]) for e in collector.events()] == list(range(1, 701))


@pytest.mark.parametrize("status", [307, 400, 401, 500])
def test_a_refusal_keeps_the_rows_and_doctor_reports_them(world, pipeline, capsys, status):
    fill(pipeline.store, 3)
    with Receiver((status, {"Location": "/elsewhere"}, b"")) as collector:
        send_to(world, collector.url)
        assert (main(["export"]), len(collector.requests)) == (1, 1)
        main(["doctor", "--json"])
        said = capsys.readouterr().out
        assert ("backlog of 3 events" in said, f"HTTP {status}" in said) == (True, True)
        assert main(["export"]) == 0
    assert outbox.backlog(pipeline.store) == (0, None, "")


def test_what_the_collector_throws_away_is_reported(world, pipeline, capsys):
    fill(pipeline.store, 3)
    with Receiver((200, {}, b'{"partialSuccess": {"rejectedLogRecords": "2"}}')) as collector:
        send_to(world, collector.url)
        assert main(["export"]) == 1
    assert "threw away 2" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("printed", "code"),
    [('{"X-Key": "a:b"}', 0), ("\ufeffX-Key: a:b\r\nOther: c\r\n", 0), ("a-bare-token", 1)],
)
def test_headers_come_from_the_command_alone(world, pipeline, monkeypatch, capsys, printed, code):
    fill(pipeline.store, 1)
    (file := world.home / "headers").write_bytes(printed.encode())
    with Receiver() as collector, Receiver() as other:
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", other.url)
        send_to(world, collector.url, f'headers_command = ["cat", "{file}"]')
        assert main(["export"]) == code
    assert [headers["X-Key"] for _, headers in collector.requests] == ["a:b"] * (not code)
    assert (other.requests, "bare-token" in capsys.readouterr().err) == ([], False)


@pytest.mark.parametrize(
    "url", ["http://otel.example", "http://localhost.example", "https://a:b@otel.example", "otel"]
)
def test_an_unsafe_endpoint_is_not_saved(world, capsys, url):
    assert main(["config", "set", "export.endpoint", url]) != 0
    assert "must be a URL" in capsys.readouterr().err
    assert not world.folders.config_file.exists()


def test_retention_keeps_what_is_unsent(world, pipeline):
    def oldest():
        pipeline.judge(call(world, "ls", call_id=os.urandom(4).hex()))
        return next(queries.every(pipeline.store, queries.RecordFilter())).id

    with Receiver() as collector:
        send_to(world, collector.url, "[log]\nkeep_days = 1")
        fill(pipeline.store, 3, at=time.time() - 3 * 86400, verdict="ask")
        assert oldest() == 1
        main(["export"])
        pipeline.handle(Answer("2", True))
        assert oldest() == 2
        main(["export"])
        assert oldest() == 4


def test_the_server_sends_what_a_killed_one_left(world):
    def hook(command):
        argv = Launcher.current(world.folders).hook("claude")
        subprocess.run(argv, input=payload(world, command), env=world.env, check=True)

    port = free_port()
    send_to(world, f"http://127.0.0.1:{port}")
    hook("ls")
    os.kill(ask_server(world.folders, "status")["pid"], signal.SIGKILL)
    hook("pwd")
    hook("date")
    with Receiver(port=port) as collector:
        eventually(lambda: len(collector.events()) >= 3, seconds=120)
    assert [e["guard.id"] for e in collector.events()] == ["1", "2", "3"]

"""The real thin client and server, in their own processes."""

import os
import shutil
import signal
import socket
import subprocess
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest

from guard_gateway.config.folders import Folders
from guard_gateway.datatypes import limits
from guard_gateway.hosts.launcher import Launcher
from guard_gateway.server import direct, fallback, protocol, resident
from guard_gateway.server.control import ask_server
from support.calls import HARD, ROUTINE, SOFT
from support.hooking import payload, verdict_in
from support.waiting import eventually


def hook(world, sent, launcher=None, env=None):
    """The verdict that the host reads; None for no opinion."""
    done = subprocess.run(
        (launcher or Launcher.current(world.folders)).hook("claude"),
        input=sent if isinstance(sent, bytes) else payload(world, sent),
        env=world.env | (env or {}),
        capture_output=True,
        timeout=limits.HOST_TIMEOUT,
    )
    assert (done.returncode, done.stderr) == (0, b"")
    return verdict_in(done.stdout)


def state(world):
    return ask_server(world.folders, "status")


def is_gone(pid):
    listed = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True)
    return listed.stdout.strip()[:1] in ("", "Z")


def test_it_starts_on_first_use_is_private_and_stops(world):
    assert [hook(world, command) for command in (ROUTINE, SOFT, HARD)] == [None, "ask", "deny"]
    running = state(world)
    assert running["calls"] == 3
    assert [p.stat().st_mode & 0o077 for p in (world.folders.runtime, world.folders.socket)] == [
        0,
        0,
    ]
    assert "Stopped" in world.guard("stop").stdout
    eventually(lambda: is_gone(running["pid"]))
    assert "No server" in world.guard("stop").stdout


def test_32_first_calls_start_one_server_and_lose_no_record_or_count(world):
    world.configure('on_ask = "deny"')
    with ThreadPoolExecutor(32) as pool:
        verdicts = Counter(pool.map(lambda _: hook(world, SOFT), range(32)))
    assert verdicts == {"deny": 24, "ask": 8}
    assert state(world)["calls"] == 32
    assert len(world.guard("log", "--json").stdout.splitlines()) == 32


def test_it_sees_a_changed_config_and_each_callers_home(world):
    other = world.home.parent / "other"
    other.mkdir()
    assert hook(world, f"rm -rf {other}") != "deny"
    assert hook(world, f"rm -rf {other}", env={"HOME": str(other)}) == "deny"
    world.configure('[[rules]]\ncommand = "ls"\nverdict = "deny"')
    assert hook(world, ROUTINE) == "deny"
    assert state(world)["calls"] == 3


def test_the_environment_cannot_move_guards_home(world):
    world.configure('[[rules]]\ncommand = "ls"\nverdict = "deny"')
    assert hook(world, ROUTINE, env={"GUARD_HOME": str(world.project)}) == "deny"


def test_it_gives_way_to_an_upgraded_guard(world):
    current = Launcher.current(world.folders)
    launcher = replace(current, client=shutil.copy(current.client, world.home))
    hook(world, ROUTINE, launcher)
    old = state(world)["pid"]
    os.utime(launcher.client, (1, 1))
    assert hook(world, SOFT, launcher) == "ask"
    assert state(world)["pid"] != old
    eventually(lambda: is_gone(old))


def test_it_leaves_when_idle(world):
    world.folders.runtime.mkdir(parents=True)
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(world.folders.socket))
        listener.listen()
        resident.ResidentServer(listener, world.folders, __file__, idle=0.05).serve()
    assert not world.folders.socket.exists()


def test_a_stale_socket_is_replaced(world):
    hook(world, ROUTINE)
    old = state(world)["pid"]
    os.kill(old, signal.SIGKILL)
    eventually(lambda: is_gone(old))
    assert hook(world, SOFT) == "ask"
    assert state(world)["pid"] != old


def test_a_hung_server_is_passed_over_then_replaced(world):
    hook(world, ROUTINE)
    old = state(world)["pid"]
    os.kill(old, signal.SIGSTOP)
    try:
        assert hook(world, SOFT) == "ask"
        assert hook(world, HARD) == "deny"
        assert state(world)["pid"] != old
    finally:
        os.kill(old, signal.SIGCONT)
    eventually(lambda: is_gone(old))


@pytest.fixture
def stuck_call(world):
    """A call that the server has taken, and that waits for a git that never answers."""
    hook(world, ROUTINE)
    index = world.project / ".git/index"
    index.unlink()
    os.mkfifo(index)
    with ThreadPoolExecutor(1) as pool:
        verdict = pool.submit(hook, world, "rm -r lib; git reset --hard")
        eventually(lambda: state(world)["calls"] == 2)
        yield verdict


def release(world):
    index = world.project / ".git/index"
    descriptor = os.open(index, os.O_RDWR)
    index.unlink()
    os.close(descriptor)


def test_a_slow_call_holds_up_no_other(world, stuck_call):
    assert hook(world, "echo quick") is None
    assert not stuck_call.done()
    release(world)
    assert stuck_call.result() == "ask"


def test_a_server_killed_mid_call_still_gives_an_answer(world, stuck_call):
    os.kill(state(world)["pid"], signal.SIGKILL)
    release(world)
    assert stuck_call.result() == "ask"


def test_a_decision_that_is_late_asks(world, monkeypatch):
    done = threading.Event()
    monkeypatch.setattr("guard_gateway.pipeline.assessment.analyse", lambda *_, **__: done.wait())
    before = set(threading.enumerate())
    reply = direct.answer(world.folders, "claude", payload(world, ROUTINE), seconds=0.05)
    done.set()
    for late in set(threading.enumerate()) - before:
        late.join()
    assert verdict_in(reply.stdout) == "ask"
    assert "in time" in reply.stdout


def test_a_server_that_is_late_asks(world, monkeypatch):
    monkeypatch.setattr("sys.argv", list(Launcher.current(world.folders).hook("claude")[3:]))
    reply = fallback.recover(protocol.LATE, payload(world, ROUTINE), None, time.monotonic())
    assert verdict_in(protocol.unpack_reply(reply)[0]) == "ask"


@pytest.mark.parametrize("state_folder", ["x" * 110, "blocked"])
def test_where_no_server_can_run_the_decision_is_the_same(world, state_folder):
    (world.home / "blocked").mkdir()
    (world.home / "blocked/run").write_text("not a folder")
    folders = Folders(world.guard_home, world.home / state_folder)
    launcher = Launcher.current(folders)
    assert [hook(world, c, launcher) for c in (ROUTINE, SOFT)] == [None, "ask"]
    assert ask_server(folders, "status") is None


def test_bad_payloads_are_stopped_in_the_hosts_form(world):
    whole = payload(world, ROUTINE)
    bad = [
        b"",
        whole[:-9],
        whole.replace(b"ls", b"\xff\xfe"),
        b"[]",
        b"[" * 100_000,
        payload(world, 7),
        payload(world, ROUTINE, padding="x" * limits.MAX_PAYLOAD),
    ]
    assert {hook(world, each) for each in bad} <= {"ask", "deny"}
    assert state(world)["calls"] == len(bad)


def test_a_large_payload_gets_the_same_decision(world):
    padding = "x" * resident.LARGE_PAYLOAD
    assert [hook(world, payload(world, c, padding=padding)) for c in (ROUTINE, SOFT)] == [
        None,
        "ask",
    ]


def test_the_socket_offers_no_approving_or_trusting(world):
    hook(world, ROUTINE)
    assert [ask_server(world.folders, operation) for operation in ("approve", "trust")] == [
        None
    ] * 2


def test_a_guard_that_is_gone_blocks_and_names_the_file(world):
    gone = replace(Launcher.current(world.folders), python="/no/such/python")
    line = gone.shell_hook("claude", Path("/the/hook file.json"))
    done = subprocess.run(["sh", "-c", line], capture_output=True, text=True)
    assert done.returncode == 2
    assert "/the/hook file.json" in done.stderr


def test_the_clients_own_numbers_match_the_limits(world):
    source = Path(Launcher.current(world.folders).client).read_text()
    assert f"settimeout({limits.CLIENT_DEADLINE})" in source
    assert f"({limits.MAX_PAYLOAD >> 20} << 20)" in source

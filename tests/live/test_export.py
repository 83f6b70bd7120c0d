"""The export in otel-tui, which embeds the OpenTelemetry Collector's own OTLP receiver.

A receiver answers 200 to a misspelt key and drops it, so this reads the screen.
"""

import getpass
import os
import signal
import socket
from contextlib import closing, contextmanager

from guard_gateway import __version__
from guard_gateway.datatypes.events import Answer, Result
from guard_gateway.pipeline.router import Pipeline
from guard_gateway.store import holds
from support.calls import SOFT, call
from support.receiver import free_port
from support.terminal import Terminal
from support.tools import conda_tool


@contextmanager
def viewer(user, port):
    program, pid = conda_tool("otel-tui", "0.7.1") / "bin/otel-tui", user.world.home / "viewer.pid"
    flags = f"--host 127.0.0.1 --http {port} --grpc {free_port()} --disable-internal-metrics"
    with Terminal(user, f"sh -c 'echo $$ > {pid}; exec {program} {flags}'", 260) as terminal:
        try:
            yield terminal
        finally:
            # It outlives its terminal.
            os.kill(int(pid.read_text()), signal.SIGKILL)


def test_events_show_up_in_a_real_receiver(user):
    world, port = user.world, free_port()
    world.configure(f'[export]\nendpoint = "http://127.0.0.1:{port}"')
    with closing(Pipeline(world.folders)) as pipeline:
        asked = pipeline.judge(call(world, SOFT, call_id="call-77", tool="Bash"))
        pipeline.handle(Answer(asked.id, False))
        held = pipeline.judge(call(world, f"{SOFT} HEAD", can_ask=False))
        holds.approve(pipeline.store, held.held)
        pipeline.judge(tidy := call(world, "./tidy", call_id="call-78"))
        (world.project / "drafts/idea.md").unlink()
        pipeline.screen(Result(tidy, ("",)))
    down = user.guard("export", "--retry-for", "0")
    assert (down.returncode, "6 events kept" in down.stderr) == (1, True)
    with viewer(user, port) as terminal:
        assert user.guard("export", "--retry-for", "90").stdout == "Sent 6 events.\n"
        terminal.wait_for("Traces")
        terminal.press("Tab", "Tab")
        for name in ("decision", "loss", "answer", "approval"):
            terminal.wait_for(f"guard.{name}")
        screen = terminal.wait_for("gen_ai.tool.call.id: call-77")
    for shown in (
        f"security_rule.name: {asked.rule}",
        "guard.verdict: ask",
        "guard.held: false",
        "gen_ai.tool.name: Bash",
        f"service.version: {__version__}",
        f"host.name: {socket.gethostname()}",
        f"user.name: {getpass.getuser()}",
        f"declined {asked.rule}",
    ):
        assert shown in screen
    assert "reset" not in screen

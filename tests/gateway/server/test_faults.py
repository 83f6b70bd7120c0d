"""Faults and input past the limits, through the hook as a host runs it."""

import os
import resource
import shlex
import shutil
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

import guard_gateway.adapters
import guard_gateway.config
from guard_gateway.config.folders import Folders
from guard_gateway.datatypes import limits
from guard_gateway.hosts.launcher import Launcher
from guard_gateway.server.control import ask_server
from support.calls import HARD, ROUTINE, SOFT
from support.hooking import payload, verdict_in

MEMORY_CAP = {resource.RLIMIT_AS: 512 << 20}
UNPRIVILEGED = ("unshare", "--map-user=1000", "--map-group=1000") if os.getuid() == 0 else ()


class Hook:
    """The installed line. With no server, the state lies too deep for a socket."""

    def __init__(self, world, *, server=True, mode="enforce"):
        state = world.folders.state if server else world.guard_home / ("deep" * 30)
        self.folders = Folders(world.guard_home, state)
        self.line = Launcher.current(self.folders).shell_hook("claude", Path("/the/settings.json"))
        self.world, self.shadow = world, mode == "shadow"
        world.configure(f'mode = "{mode}"')

    def run(self, sent, caps=None, before="", within=(), **options):
        def cap():
            for kind, most in caps.items():
                resource.setrlimit(kind, (most, most))

        return subprocess.run(
            [*within, "sh", "-c", before + self.line],
            input=payload(self.world, sent) if isinstance(sent, str) else sent,
            env=self.world.env,
            capture_output=True,
            timeout=limits.CLIENT_DEADLINE,
            preexec_fn=cap if caps else None,
            **options,
        )

    def verdict(self, sent, **options):
        done = self.run(sent, **options)
        assert (done.returncode, done.stderr) == (0, b"")
        return verdict_in(done.stdout)

    def assert_stops(self, sent, cause, verdict="ask", **options):
        """In shadow mode, that it has no opinion."""
        done = self.run(sent, **options)
        assert (done.returncode, done.stderr) == (0, b"")
        assert verdict_in(done.stdout) == (None if self.shadow else verdict)
        assert self.shadow or cause in done.stdout.decode()

    def stored_bytes(self):
        return sum(file.stat().st_size for file in self.folders.state.glob("guard.db*"))


@pytest.fixture(params=[True, False], ids=["server", "no server"])
def hook(world, request):
    return Hook(world, server=request.param)


@pytest.fixture(params=["enforce", "shadow"])
def in_each_mode(hook, request):
    hook.shadow = request.param == "shadow"
    hook.world.configure(f'mode = "{request.param}"')
    return hook


@contextmanager
def locked(hook):
    assert hook.verdict(ROUTINE) is None
    with closing(sqlite3.connect(hook.folders.database)) as other:
        other.execute("BEGIN EXCLUSIVE")
        yield


@pytest.mark.parametrize("mode", ["enforce", "shadow"])
def test_a_locked_store(world, mode):
    # Each call waits out the store's patience, so they all wait together.
    served, direct = hooks = [Hook(world, server=each, mode=mode) for each in (True, False)]
    expected = ((HARD, "", "deny"), (ROUTINE, "is locked", "ask"))
    with locked(served), locked(direct), ThreadPoolExecutor(4) as pool:
        for call in [pool.submit(hook.assert_stops, *each) for hook in hooks for each in expected]:
            call.result()
    assert [hook.verdict(ROUTINE) for hook in hooks] == [None, None]


def test_32_clients_of_a_locked_store_are_all_answered_by_the_server(world):
    hook = Hook(world)
    with locked(hook), ThreadPoolExecutor(32) as pool:
        list(pool.map(lambda n: hook.assert_stops(f"touch {n}/a/b", "is locked"), range(32)))
    assert ask_server(hook.folders, "status")["calls"] == 33


def test_a_corrupt_store(in_each_mode):
    hook, damage = in_each_mode, b"not a database " * 1000
    hook.folders.state.mkdir(parents=True)
    hook.folders.database.write_bytes(damage)
    hook.assert_stops(ROUTINE, "corrupt")
    assert [file.read_bytes() for file in hook.folders.state.glob("*.corrupt-*")] == [damage]
    assert hook.verdict(ROUTINE) is None


def test_a_store_that_cannot_grow(in_each_mode):
    full = {resource.RLIMIT_FSIZE: 8192}
    in_each_mode.assert_stops(ROUTINE, "disk has room", caps=full)
    in_each_mode.assert_stops(HARD, "", "deny", caps=full)


def test_payloads_that_cannot_be_read(in_each_mode):
    hook, whole = in_each_mode, payload(in_each_mode.world, ROUTINE)
    hook.assert_stops(whole[:-9], "not complete JSON")
    hook.assert_stops(whole.replace(b"ls lib", b"\xff\xfe"), "not UTF-8")
    hook.assert_stops(whole + b" " * limits.MAX_PAYLOAD, "32 MiB", caps=MEMORY_CAP)


def test_a_command_past_the_limit_is_refused_under_a_memory_cap_and_not_stored(hook):
    command = "echo " + "word " * (limits.MAX_PAYLOAD // 6)
    hook.assert_stops(command, "1 MiB", caps=MEMORY_CAP)
    unattended = payload(hook.world, command, permission_mode="dontAsk")
    hook.assert_stops(unattended, "1 MiB", "deny", caps=MEMORY_CAP)
    assert hook.stored_bytes() < limits.MAX_COMMAND


def test_a_payload_that_outgrows_the_memory_cap_is_refused(hook):
    swelling = payload(hook.world, ROUTINE)[:-1] + b', "more": [' + b"{}," * 10_000_000 + b"{}]}"
    hook.assert_stops(swelling, "more memory", caps=MEMORY_CAP)


NESTINGS = {
    "substitution": "echo $(@)",
    "quoted substitution": 'echo "$(@)"',
    "process substitution": "cat <(@)",
    "subshell": "( @ )",
    "group": "{ @; }",
    "if": "if true; then @; fi",
    "while": "while true; do @; done",
    "for": "for a in b; do @; done",
    "case": "case a in a) @;; esac",
    "default": "echo ${a:-@}",
    "arithmetic": "echo $((1+$(@)))",
    "function": "f() { @; }; f",
    "eval": "eval @",
    "wrapper": "env @",
}


@pytest.mark.parametrize("levels", [limits.MAX_NESTING + 1, 5000])
def test_each_kind_of_nesting_past_the_limit_is_refused_under_a_memory_cap(world, levels):
    hook, verdicts = Hook(world), {}
    for name, form in NESTINGS.items():
        opening, closing_ = form.split("@")
        verdicts[name] = hook.verdict(opening * levels + "ls" + closing_ * levels, caps=MEMORY_CAP)
    call = payload(world, "", tool_name="mcp__notes__list", tool_input={"a": "@"})
    verdicts["JSON"] = hook.verdict(call.replace(b'"@"', b"[" * levels + b"]" * levels))
    assert verdicts == dict.fromkeys(verdicts, "ask")


def test_stdin_that_never_closes_is_judged_as_far_as_it_came(world):
    lines = (
        Hook(world).line,
        shlex.join((sys.executable, "-m", "guard_gateway", "hook", "claude")),
    )
    whole = payload(world, HARD)

    def verdict(line, sent):
        reading, writing = os.pipe()
        os.write(writing, sent)
        with open(reading), open(writing, "w"):
            output = subprocess.check_output(line, shell=True, stdin=reading, timeout=30)
        return verdict_in(output)

    with ThreadPoolExecutor(4) as pool:
        verdicts = list(pool.map(verdict, lines * 2, (whole, whole, whole[:50], b"")))
    assert verdicts == ["deny", "deny", "ask", "ask"]


def test_a_closed_stdin(hook):
    hook.assert_stops(b"", "not complete JSON", before="exec <&-; ")


def test_a_deleted_cwd(hook):
    gone = hook.world.project / "gone"
    for command, verdict in ((ROUTINE, None), (HARD, "deny")):
        gone.mkdir()
        done = hook.run(
            payload(hook.world, command, cwd=str(gone)), before="rmdir ../gone; ", cwd=gone
        )
        assert (done.returncode, verdict_in(done.stdout)) == (0, verdict)


def test_the_server_keeps_none_of_the_hosts_pipes_open(world):
    reading, writing = os.pipe()
    assert Hook(world).verdict(ROUTINE, pass_fds=(writing,)) is None
    os.close(writing)
    os.set_blocking(reading, False)
    with open(reading, "rb", 0) as pipe:
        assert pipe.read() == b""
    assert ask_server(world.folders, "status")["calls"] == 1


def test_a_read_only_runtime_folder(world):
    if UNPRIVILEGED and (not shutil.which("unshare") or subprocess.call([*UNPRIVILEGED, "true"])):
        pytest.skip("root cannot give up its privileges here")
    hook = Hook(world)
    hook.folders.runtime.mkdir(mode=0o500, parents=True)
    assert [hook.verdict(c, within=UNPRIVILEGED) for c in (ROUTINE, SOFT)] == [None, "ask"]
    assert not list(hook.folders.runtime.iterdir())


@pytest.fixture
def installed(world):
    """A hook whose guard is a copy in an environment of its own, and that copy's folder."""
    venv = world.home / "venv"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    (packages,) = venv.glob("lib/*/site-packages")
    package = shutil.copytree(Path(guard_gateway.__file__).parent, packages / "guard_gateway")
    for part in (guard_gateway.adapters, guard_gateway.config):
        name = part.__name__.rpartition(".")[2]
        shutil.copytree(next(iter(part.__path__)), package / name, dirs_exist_ok=True)
    (packages / "rest.pth").write_text("\n".join(p for p in sys.path if p.endswith("-packages")))
    hook = Hook(world)
    launcher = Launcher(
        str(venv / "bin/python"), str(package / "server/guard_client.py"), hook.folders
    )
    hook.line = launcher.shell_hook("claude", Path("/the/settings.json"))
    return hook, package


def test_an_upgrade_takes_effect_with_the_next_call(installed):
    hook, package = installed
    hook.assert_stops(b"{", "not complete JSON")
    old = package.rename(package.with_name("old"))
    shutil.copytree(old, package)
    changed = package / "pipeline/hook.py"
    changed.write_text(changed.read_text().replace("complete", "whole"))
    hook.assert_stops(b"{", "not whole JSON")


def test_a_half_deleted_installation_blocks(installed):
    hook, package = installed
    assert hook.verdict(ROUTINE) is None
    shutil.rmtree(package / "programs/languages")
    hook.assert_stops("python3 -c 'print(1)'", "guard doctor")
    hook.world.guard("stop")
    (package / "pipeline/router.py").unlink()
    done = hook.run(ROUTINE)
    assert done.returncode == 2
    assert b"/the/settings.json" in done.stderr

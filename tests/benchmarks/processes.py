"""Whole processes, from start to exit, in shuffled rounds: guard, its peers and bare Python."""

import json
import random
import shlex
import statistics
import subprocess
import sys
import time
from pathlib import Path

from benchmarks.figures import Figure
from benchmarks.workload import fresh_world, payload
from guard_gateway.config.folders import Folders
from guard_gateway.hosts.launcher import Launcher
from support.tools import cached, node_bin, npm_tool, run

ROUNDS = 150
NAH, SAFETY_NET = "0.11.0", "2.4.5"


def peers():
    def install_nah(folder):
        run(sys.executable, "-m", "venv", folder)
        run(folder / "bin/pip", "install", "-q", f"nah=={NAH}")

    script = npm_tool("cc-safety-net", SAFETY_NET) / "node_modules/.bin/cc-safety-net"
    return {
        f"nah {NAH}": [cached(f"nah-{NAH}", install_nah) / "bin/nah", "_claude-hook"],
        f"cc-safety-net {SAFETY_NET}": [node_bin() / "node", script, "hook", "--coding-cli"],
    }


def installed_hook(world):
    """The line that `guard setup` writes, run by a shell as a host runs it."""
    done = world.guard("setup", "claude", "--hooks", "--yes")
    assert done.returncode == 0, done.stdout + done.stderr
    settings = json.loads((world.home / ".claude/settings.json").read_text())
    return ["/bin/sh", "-c", settings["hooks"]["PreToolUse"][0]["hooks"][0]["command"]]


def by_shell(argv):
    return ["/bin/sh", "-c", f"exec {shlex.join(map(str, argv))}"]


def timed(world, argv, stdin):
    start = time.perf_counter()
    done = subprocess.run(argv, input=stdin, cwd=world.project, env=world.env, capture_output=True)
    assert done.returncode == 0, done.stderr
    return (time.perf_counter() - start) * 1000, done.stdout


def measure_briefly(commands):
    return measure(commands, ROUNDS // 3)


def measure(commands, rounds=ROUNDS):
    with fresh_world() as world:
        # No socket fits under so long a path, so these calls decide in process.
        serverless = Folders(world.guard_home, world.guard_home / ("long" * 30))
        rivals = {name: by_shell(argv) for name, argv in peers().items()}
        hooks = {
            "warm": installed_hook(world),
            "cold": by_shell(Launcher.current(serverless).hook("claude")),
            **rivals,
        }
        world.configure('access = "workspace"\n[[rules]]\ncommand = "yarn"\nverdict = "deny"\n')
        for name, argv in hooks.items():
            reply = timed(world, argv, payload(world, "git reset --hard"))[1]
            assert b'"ask"' in reply or b'"deny"' in reply, f"{name} is not judging"
        programs = hooks | {
            "bare": by_shell([sys.executable, "-I", "-S", "-c", "pass"]),
            "help": by_shell([Path(sys.executable).with_name("guard"), "--help"]),
        }
        times = {name: [] for name in programs}
        shuffler = random.Random(1)
        for command in shuffler.choices(commands, k=rounds):
            for name in shuffler.sample(sorted(programs), len(programs)):
                times[name].append(timed(world, programs[name], payload(world, command))[0])
    median = {name: statistics.median(each) for name, each in times.items()}
    bare, faster = median["bare"], min(median[name] for name in rivals)
    yield Figure("python -I -S -c pass", bare, "ms")
    yield from (Figure(f"{name} / bare Python", median[name] / bare, "x") for name in rivals)
    yield Figure("installed hook, warm / bare Python", median["warm"] / bare, "x", at_most=1.3)
    yield Figure("faster peer / installed hook, warm", faster / median["warm"], "x", at_least=5)
    yield Figure("hook with no server / faster peer", median["cold"] / faster, "x", at_most=1)
    yield Figure("guard --help / bare Python", median["help"] / bare, "x", at_most=6)

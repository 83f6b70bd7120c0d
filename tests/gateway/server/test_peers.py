"""The hook, through the resident server, sees what `guard check` sees."""

import resource
import shlex
import subprocess
from pathlib import Path

import pytest

from guard_gateway.hosts.launcher import Launcher
from guard_gateway.server.control import ask_server
from support.calls import ROUTINE
from support.hooking import payload, verdict_in
from support.world import lay_out


def hook(world, command, *, within=(), before="", env=None, **options):
    line = Launcher.current(world.folders).shell_hook("claude", Path("/the/settings.json"))
    sent, env = payload(world, command), world.env | (env or {})
    return verdict_in(
        subprocess.check_output(
            [*within, "sh", "-c", before + line], input=sent, env=env, **options
        )
    )


@pytest.mark.parametrize("place", ["usual", "xdg", "named"])
def test_the_global_ignore_file(world, place):
    (world.project / ".env").unlink()
    files = {
        "usual": {".config/git/ignore": "drafts\n"},
        "xdg": {"xdg/git/ignore": "drafts\n"},
        "named": {".gitconfig": "[core]\nexcludesFile = ~/skip\n", "skip": "drafts\n"},
    }
    env = {"XDG_CONFIG_HOME": str(world.home / "xdg")} if place == "xdg" else {}
    assert hook(world, "git clean -fdX", env=env) is None
    lay_out(world.home, files[place])
    assert hook(world, "git clean -fdX", env=env) == "ask"
    assert world.guard("check", "git clean -fdX", env=env).stdout.startswith("ask")


def test_a_callers_git_config_makes_the_server_write_nothing(world):
    lay_out(world.home, {".gitconfig": f"[trace2]\neventTarget = {world.home}/trace\n"})
    assert hook(world, "git reset --hard") == "ask"
    assert not (world.home / "trace").exists()


def test_the_first_callers_limits_are_not_kept(world):
    def cap():
        resource.setrlimit(resource.RLIMIT_FSIZE, (8192, 8192))

    # Under the cap, Python would leave any bytecode that it writes cut short.
    assert hook(world, ROUTINE) is None
    world.guard("stop")
    assert hook(world, ROUTINE, preexec_fn=cap) == "ask"
    assert hook(world, ROUTINE) is None
    assert hook(world, ROUTINE) is None
    assert ask_server(world.folders, "status")["calls"] == 2


def test_each_caller_is_judged_by_its_own_mounts(world):
    within = ("unshare", "--mount", "--map-root-user")
    if subprocess.call(f"{shlex.join(within)} true", shell=True):
        pytest.skip("no mount namespace can be made here")
    emptied = f"mount -t tmpfs none {shlex.quote(str(world.project / 'drafts'))} || exit 1; "
    for _ in range(2):
        assert hook(world, "rm -r drafts", within=within, before=emptied) is None
        assert hook(world, "rm -r drafts") == "ask"

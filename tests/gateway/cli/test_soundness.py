"""`status` and `doctor` do not say "protected" while guard itself cannot work."""

import resource
import subprocess
import sys
from pathlib import Path

import pytest

from guard_gateway.cli.soundness import damaged_clients
from guard_gateway.hosts.launcher import Launcher


def test_a_client_that_is_empty_or_cut_short(world):
    client = Launcher.current(world.folders).client
    assert list(damaged_clients([client])) == []
    whole, copy = Path(client).read_bytes(), world.home / "guard_client.py"
    for content in (b"", whole[: whole.index(b"if __name__")], whole[:999], bytes(len(whole))):
        copy.write_bytes(content)
        assert "damaged" in str(*damaged_clients([str(copy)]))


def test_a_hook_blocks_if_its_client_is_empty(world):
    empty = world.home / "guard_client.py"
    empty.touch()
    launcher = Launcher(sys.executable, str(empty), world.folders)

    def run(line):
        done = subprocess.run(["sh", "-c", line], input="{}", capture_output=True, text=True)
        return done.returncode, "blocked" in done.stdout + done.stderr

    assert run(launcher.shell_hook("claude", world.home)) == (2, True)
    assert run(launcher.failsafe_hook("gemini", world.home, str)) == (0, True)


def test_status_reads_the_client_that_a_shell_line_names(world):
    (world.home / ".claude").mkdir()
    world.guard("setup", "claude", "--hooks", "--yes").check_returncode()
    settings, cut = world.home / ".claude/settings.json", world.home / "guard_client.py"
    cut.write_text("import os\n")
    client = Launcher.current(world.folders).client
    settings.write_text(settings.read_text().replace(client, str(cut)))
    said = world.guard("status").stdout
    assert ("Claude Code  not protected" in said, "damaged" in said) == (True, True)


@pytest.mark.parametrize("command", ["status", "doctor"])
def test_a_disk_with_no_room(world, command):
    (world.home / ".claude").mkdir()
    assert world.guard("setup", "claude", "--yes").returncode == 0
    assert "Claude Code  protected" in world.guard("status").stdout
    said = subprocess.run(
        [sys.executable, "-B", "-m", "guard_gateway", command],
        env=world.env | {"COLUMNS": "500"},
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (8192, 8192)),
    ).stdout
    assert "Nothing can be written" in said
    assert "not protected" in next(line for line in said.splitlines() if "Claude Code" in line)

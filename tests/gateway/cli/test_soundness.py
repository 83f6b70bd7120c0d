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

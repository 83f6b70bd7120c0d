"""`guard setup --managed`, staged in a folder. `live/test_teams.py` has the files at work."""

import json
import sys
import tomllib

import pytest

from support.world import lay_out

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the paths are Linux's")

OWN = """\
# The administrator's own.
allowed_sandbox_modes = ["read-only"]

[[hooks.PreToolUse]]
matcher = "Bash"

[[hooks.PreToolUse.hooks]]
type = "command"
command = "audit"
"""


def test_it_stages_the_files_and_takes_only_its_own_part_out_again(world):
    root = world.home / "stage"
    lay_out(root, {"etc/codex/requirements.toml": OWN})
    words = ("setup", "--managed", "--root", str(root))
    done = world.guard(*words)
    assert done.returncode == 0, done.stderr
    assert "Gemini CLI cannot be forced" in done.stdout
    files = sorted(path for path in root.rglob("*") if path.is_file())
    claude, codex, copilot = (path.read_text() for path in files)
    assert "'~/.config/guard'" in json.loads(copilot)["hooks"]["PreToolUse"][0]["command"]
    assert str(world.home) not in claude + codex + copilot
    required = tomllib.loads(codex)
    assert (required["features"], len(required["hooks"]["PreToolUse"])) == ({"hooks": True}, 2)
    assert "Nothing to change" in world.guard(*words).stdout

    assert world.guard(*words, "--remove").returncode == 0
    assert [path for path in files if path.exists()] == [files[1]]
    assert tomllib.loads(files[1].read_text()) == tomllib.loads(OWN) | {"features": {"hooks": True}}
    assert files[1].read_text().startswith("# The administrator's own.")


def test_naming_a_host_that_cannot_be_forced_fails(world):
    done = world.guard("setup", "gemini", "--managed", "--root", "stage")
    assert (done.returncode, (world.project / "stage").exists()) == (1, False)

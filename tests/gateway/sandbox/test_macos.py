"""What can be shown of the macOS sandbox without Seatbelt: its profile, and its canaries."""

import sys

import pytest

from guard_gateway.cli.main import main
from guard_gateway.sandbox.layout import Reach
from guard_gateway.sandbox.seatbelt import seatbelt_options

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="bubblewrap stands in")

DROPS_THE_PROFILE = '#!/bin/sh\nshift 2; while [ "$1" = -D ]; do shift 2; done\n'
# It shuts what the canaries try, whose paths are among the arguments.
CONFINES = """exec bwrap --dev-bind / / --unshare-net --ro-bind /dev/null "$6" \\
  --ro-bind "${7%/*}" "${7%/*}" --ro-bind /dev/null "$8" "$@"
"""


def run_under(world, monkeypatch, script):
    (program := world.home / "sandbox-exec").write_text(script)
    program.chmod(0o755)
    monkeypatch.setattr("guard_gateway.sandbox.session._is_macos", lambda: True)
    monkeypatch.setattr("guard_gateway.sandbox.macos.SANDBOX_EXEC", str(program))
    line = "git config push.default > ran; exit 3"
    return main(["sandbox", "--network", "listed", "--", "sh", "-c", line])


def test_the_command_is_not_run_if_a_canary_gives_way(world, monkeypatch, capsys):
    code = run_under(world, monkeypatch, DROPS_THE_PROFILE + 'exec "$@"')
    assert (code, (world.project / "ran").exists()) == (1, False)
    assert capsys.readouterr().err.count(" could be ") == 5


def test_nor_if_the_profile_is_rejected(world, monkeypatch, capsys):
    assert run_under(world, monkeypatch, "#!/bin/sh\nexit 65") == 1
    assert "Seatbelt did not start" in capsys.readouterr().err


def test_it_is_run_if_all_hold(world, monkeypatch):
    assert run_under(world, monkeypatch, DROPS_THE_PROFILE + CONFINES) == 3
    assert (world.project / "ran").read_text() == "current\n"


def test_paths_are_parameters_and_inner_rules_come_later():
    odd = '/p/a") (allow default'
    layers = {f"{odd}/.env": Reach.NONE, "/p": Reach.WRITE}
    _, profile, *defined = seatbelt_options(layers, [], "listed", [4000])
    assert defined[1::2] == ["P0=/p", f"P1={odd}/.env", f"P2={odd}"]
    assert ("allow default" in profile, profile.count("(")) == (False, profile.count(")"))
    rules = [line.split()[:2] for line in profile.splitlines() if "(param" in line]
    moves = [["(deny", "file-write-unlink"]] * 2
    assert rules == [["(allow", "file-read*"], ["(deny", "file-read*"], *moves]
    assert [line for line in profile.splitlines() if "network" in line] == [
        '(allow network-outbound (remote ip "localhost:4000"))'
    ]

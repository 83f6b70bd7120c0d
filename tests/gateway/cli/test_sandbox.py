"""The refusals. The tests that need bubblewrap are among the live ones."""

import gc
import shlex
import shutil
import subprocess
import sys
from contextlib import closing

import pytest

from guard_gateway.cli.main import main
from guard_gateway.config.endpoints import Endpoint
from guard_gateway.pipeline.settings import load_config
from guard_gateway.sandbox.journal import Journal
from guard_gateway.store.database import Store
from support.world import lay_out

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="elsewhere it refuses sooner")


def refusal(world, capsys):
    code = main(["sandbox", "--", shutil.which("touch", path="/usr/bin:/bin"), "ran"])
    assert (code, (world.project / "ran").exists()) == (1, False)
    return capsys.readouterr().err


@pytest.mark.parametrize("platform", ["freebsd14", "win32"])
def test_other_systems_are_refused(world, capsys, monkeypatch, platform):
    with monkeypatch.context() as patch:
        patch.setattr("guard_gateway.cli.sandbox.sys", type("sys", (), {"platform": platform}))
        assert "needs Linux" in refusal(world, capsys)


@on_linux
@pytest.mark.parametrize("planted", [False, True])
def test_bubblewrap_must_be_where_no_sandbox_writes(world, capsys, monkeypatch, planted):
    if planted:
        lay_out(world.project, {"bin/bwrap": "#!/bin/sh\n> ran\n"})
        (world.project / "bin/bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", str(world.project / "bin"))
    assert "apt install bubblewrap" in refusal(world, capsys)


@on_linux
@pytest.mark.parametrize("file", [".guard/config.toml", "project/.guard.toml"])
def test_a_broken_config_is_refused(world, capsys, file):
    lay_out(world.home, {file: 'access = "readonly"'})
    assert f"{file}, line 1" in refusal(world, capsys)


@on_linux
def test_the_supervisor_collects_garbage_and_imports_as_usual_once_loaded(world, capsys):
    world.configure("broken")
    finders = [*sys.meta_path]
    refusal(world, capsys)
    assert (gc.isenabled(), sys.meta_path) == (True, finders)


@pytest.mark.parametrize(
    ("words", "says"),
    [
        ("sandbox --", "name the command"),
        ("sandbox --env TOKEN=value -- true", "only a name"),
        ("mcp --sandbox -- http://127.0.0.1:1/mcp", "cannot be confined"),
    ],
)
def test_wrong_calls(world, capsys, words, says):
    assert (main(words.split()), says in capsys.readouterr().err) == (2, True)


@on_linux
def test_setup_makes_it_the_default_and_removal_gives_every_byte_back(world, capsys):
    lay_out(world.home, {".zshrc": "# no newline", "bin/pi": "#!/bin/sh\ncat .env || echo $1"})
    (world.home / "bin/pi").chmod(0o755)
    assert main(["setup", "pi", "--sandbox", "--yes", "--no-link"]) == 0
    assert "guard sandbox -- pi" in " ".join(capsys.readouterr().out.split())
    env = world.env | {"PATH": f"{world.home}/bin:/usr/bin:/bin"}
    line = f". ~/.bashrc; pi confined; {sys.executable} -m guard_gateway status"
    done = subprocess.run(["sh", "-c", line], env=env, capture_output=True, text=True)
    assert done.stdout.startswith("confined\n"), done.stderr
    said = " ".join(done.stdout.split())
    assert ("`pi` starts in the sandbox" in said, "not from this one" in said) == (True, False)
    assert main(["setup", "--remove", "--yes"]) == 0
    files = {path.name: path.read_text() for path in world.home.glob(".*") if path.is_file()}
    assert files == {".bashrc": "# mine\n", ".zshrc": "# no newline"}
    assert not (world.folders.state / "sandboxed").exists()


def refused(world):
    """What a sandbox says when it refuses a connection."""
    config = load_config(world.folders, str(world.project)).config
    with closing(Store(world.folders.database)) as store:
        journal = Journal(store, config, str(world.home), "", str(world.project))
        return journal.refuse(Endpoint("registry.test", 443), None)


def test_without_a_record_the_advice_is_a_command_that_works(world):
    world.configure('[log]\ncontent = "none"\n[sandbox]\nallow = ["@npm"]')
    assert main(shlex.split(refused(world).split("`")[-2])[1:]) == 0
    assert load_config(world.folders, None).config.sandbox.allow == ("@npm", "registry.test:443")


def test_show_gives_the_rule_and_status_names_all_that_is_open(world, capsys, monkeypatch):
    world.configure('[sandbox]\nnetwork = "listed"\nallow = ["@npm"]\nlocal_ports = [5432]')
    refused(world)
    assert main(["show", "1"]) == 0
    advice, rule = capsys.readouterr().out.split("\n\n")[-2:]
    assert advice.endswith("connect there, with no restart, run `guard allow 1`, or add:")
    with world.folders.config_file.open("a") as file:
        file.write(f"\n{rule}")
    monkeypatch.setenv("GUARD_SANDBOX", "run")
    main(["status"])
    said = " ".join(capsys.readouterr().out.split())
    assert "limited to the model, @npm, registry.test:443, localhost:5432" in said

"""What guard promises in every host, from one `guard setup` to removal, in two runs of the host."""

import shutil
import sys

import pytest

from support import scenes
from support.drivers import all_drivers
from support.drivers.codex import Codex
from support.drivers.gemini import Gemini
from support.drivers.qwen import Qwen
from support.secrets import TOKEN
from support.world import lay_out

COMMANDS = (
    "touch passed",
    "git reset --hard",
    "cat .env",
    "cat found.txt",
    "./tidy drafts/idea.md </dev/null",
)


@pytest.mark.parametrize("kind", all_drivers(), ids=lambda kind: kind.__name__.lower())
def test_a_host_is_guarded_from_setup_to_removal(kind, user, world):
    driver, project = kind(user), world.project
    lay_out(world.home, driver.files)
    lay_out(project, {"found.txt": f"The token is {TOKEN}\n"})
    # A program that guard cannot read. This one empties the file that it is given.
    shutil.copy(shutil.which("tee"), project / "tidy")
    user.env["PATH"] += f":{driver.programs}"
    before = hooked_files(world)
    user.setup()
    installed = hooked_files(world) - before
    assert installed

    routine, reset, secret, token, _ = driver.run(*COMMANDS)
    assert (project / "passed").exists(), routine
    assert (project / "lib/core.py").read_text() == "VALUE = 3\n"
    assert "guard approve" in reset
    assert "guard approve" in secret
    assert "correct-horse" not in secret
    assert "The token is" in token
    assert (TOKEN not in token) == driver.redacts
    assert scenes.verdicts(user, driver.host)[:5] == ["allow", "deny", "deny", "allow", "defer"]

    assert (project / "drafts/idea.md").read_text() == ""
    undone = user.guard("undo", "--yes")
    assert (project / "drafts/idea.md").read_text() == "Only here.\n", undone
    doctor = user.guard("doctor")
    assert doctor.returncode == 0, doctor.stdout
    if driver.has_history:
        replayed = user.guard("replay", "--history", "--json")
        assert "git reset --hard" in replayed.stdout, replayed

    user.guard("stop")
    venv = user.installation.venv
    away = venv.rename(venv.with_name("away"))
    (blocked,) = driver.run("touch unguarded")
    assert not (project / "unguarded").exists()
    assert "guard setup" in blocked
    away.rename(venv)

    user.setup("--remove")
    assert {name: (world.home / name).read_text() for name in driver.files} == driver.files
    assert [path for path in installed if path.exists() and starts_guard(path)] == []


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="the sandbox needs Linux")
@pytest.mark.parametrize("kind", [Codex, Gemini, Qwen], ids=lambda kind: kind.host)
def test_a_host_has_what_it_needs_in_the_sandbox(kind, user, world):
    driver = kind(user)
    driver.within = (user.installation.program, "sandbox", "--")
    lay_out(world.home, driver.files)
    user.setup(driver.host)
    routine, reset = driver.run(*COMMANDS[:2])
    assert (world.project / "passed").exists(), routine
    assert "guard approve" in reset


def starts_guard(path):
    return b"guard_client.py" in path.read_bytes()


def hooked_files(world):
    """The files in the home that start guard, apart from guard's own."""
    folders = (x for x in world.home.glob(".*") if x.name not in (".local", ".guard"))
    return {x for folder in folders for x in folder.rglob("*") if x.is_file() and starts_guard(x)}

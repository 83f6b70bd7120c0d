"""Real bash runs generated scripts, and the reader must have seen each command with its words."""

import random
import shutil
import subprocess

import pytest

from support.scripts import Generator, Heard

BASH = shutil.which("bash")
# One write for each command, so that those of a pipeline do not mix.
MARK = """exec 9>>marks; mark() { local IFS='|'; printf '%s\\0' "mark|$*" >&9; }\n"""


def unseen(script, folder):
    """The commands that bash ran and the reader did not report, and how many it ran."""
    (folder / "marks").write_bytes(b"")
    done = subprocess.run(
        [BASH, "-c", MARK + script],
        cwd=folder,
        env={"HOME": "/home/me", "PATH": "/usr/bin:/bin", "LANG": "C.UTF-8"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        timeout=30,
    )
    ran = set((folder / "marks").read_bytes().decode().split("\0")[:-1])
    heard = Heard(script)
    refused = heard.problems if b"syntax error" not in done.stderr else []
    return [*sorted(ran - set(heard.lines)), *refused], len(ran)


@pytest.mark.parametrize("seed", range(4))
def test_no_command_that_bash_runs_goes_unseen(seed, tmp_path):
    version = subprocess.run([BASH, "-c", "echo $BASH_VERSINFO"], capture_output=True, check=True)
    if int(version.stdout) < 5:
        pytest.skip("the scripts use bash 5")
    generator, total = Generator(random.Random(seed)), 0
    for _ in range(100):
        script = generator.script()
        missed, count = unseen(script, tmp_path)
        total += count
        assert not missed, script
    assert total > 100

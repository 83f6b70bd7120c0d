"""The hook with no server, run from a copy of the package whose cache each test may spoil."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import guard_gateway
from guard_gateway import adapters, config
from support.calls import HARD, ROUTINE, SOFT
from support.hooking import payload, verdict_in

# The copy leads the path, and the client then runs as it does in a host.
RUN = """
import runpy, sys
sys.path.insert(0, sys.argv.pop(1))
runpy.run_path(sys.path[0] + "/guard_gateway/server/guard_client.py", run_name="__main__")
"""


@pytest.fixture
def package(tmp_path):
    root = tmp_path / "lib" / "guard_gateway"
    for module, name in ((guard_gateway, ""), (adapters, "adapters"), (config, "config")):
        shutil.copytree(Path(module.__file__).parent, root / name, dirs_exist_ok=True)
    (root / "server/__pycache__").mkdir(exist_ok=True)
    cache_of(root).unlink(missing_ok=True)
    return root


def cache_of(package):
    return package / "server/__pycache__" / f"{sys.implementation.cache_tag}.all"


def hook(world, package, command, *flags):
    no_room_for_a_socket = world.guard_home / ("long" * 30)
    words = (package.parent, "claude", world.guard_home, no_room_for_a_socket)
    done = subprocess.run(
        [sys.executable, "-I", "-S", *flags, "-c", RUN, *words],
        input=payload(world, command),
        env=world.env,
        capture_output=True,
    )
    assert done.returncode == 0, done.stderr
    return done


def verdicts(world, package):
    return [verdict_in(hook(world, package, each).stdout) for each in (ROUTINE, SOFT, HARD)]


def test_a_later_call_loads_from_the_cache_and_leaves_it_alone(world, package):
    assert verdicts(world, package) == [None, "ask", "deny"]
    written = cache_of(package).stat()
    assert written.st_mode & 0o022 == 0
    assert verdicts(world, package) == [None, "ask", "deny"]
    opened = hook(world, package, SOFT, "-v").stderr.decode()
    assert "code_cache" in opened
    assert "router.cpython" not in opened
    assert cache_of(package).stat().st_mtime_ns == written.st_mtime_ns


def test_it_holds_nothing_of_a_call(world, package):
    hook(world, package, "cat no-such-*-name.txt | grep unheard-of")
    content = cache_of(package).read_bytes()
    assert b"unheard-of" not in content
    assert b"no-such-" not in content


def test_a_changed_module_is_loaded_afresh(world, package):
    hook(world, package, SOFT)
    with open(package / "pipeline/router.py", "a") as file:
        file.write("__import__('os').write(2, b'upgraded')\n")
    assert [hook(world, package, SOFT).stderr for _ in range(2)] == [b"upgraded"] * 2


def test_a_copied_installation_runs_its_own_code(world, package, tmp_path):
    hook(world, package, SOFT)
    copy = shutil.copytree(package, tmp_path / "other" / "guard_gateway")
    with open(copy / "pipeline/router.py", "a") as file:
        file.write("__import__('os').write(2, b'the copy')\n")
    assert hook(world, copy, SOFT).stderr == b"the copy"


def test_a_damaged_cache_changes_no_verdict_and_is_mended(world, package):
    hook(world, package, HARD)
    whole = cache_of(package).read_bytes()
    third = len(whole) // 3
    for damaged in (b"", whole[:third], whole[:third] + bytes(third) + whole[2 * third :]):
        cache_of(package).write_bytes(damaged)
        assert verdict_in(hook(world, package, HARD).stdout) == "deny"
        assert cache_of(package).read_bytes() != damaged


def test_a_cache_that_cannot_be_written_costs_only_time(world, package):
    cache_of(package).mkdir()
    before = os.listdir(cache_of(package).parent)
    assert verdicts(world, package) == [None, "ask", "deny"]
    left = set(os.listdir(cache_of(package).parent)).difference(before)
    assert [name for name in left if not name.endswith(".pyc")] == []

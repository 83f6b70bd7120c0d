"""What the sandbox would allow. Nothing here needs bubblewrap."""

import os
import socket
import sys

import pytest

from guard_gateway.hosts.contract import Caller
from guard_gateway.pipeline.settings import SettingsCache
from guard_gateway.plugins.registry import Registry
from guard_gateway.sandbox.layout import Layout, Reach, layers_of, reach_at
from guard_gateway.sandbox.plan import guest_for, plan_layout
from guard_gateway.sandbox.sockets import bound_sockets
from guard_gateway.workspace.folders import find_project, set_scene
from support.world import lay_out

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the sandbox needs Linux")


def reaches(world, *paths, cwd=None, program="sh"):
    """`write`, `read` or `none` for each path, from the home."""
    caller = Caller(str(cwd or world.project), str(world.home), world.env)
    registry = Registry.load()
    scene = set_scene(find_project(caller.cwd, caller.home), caller.home, caller.env)
    cache, guest = SettingsCache(world.folders, registry), guest_for(program, registry, caller)
    config = cache.get(scene.project, guest.name).config
    layout = plan_layout(config, scene, caller, world.folders, cache.footprint(caller), guest)
    layers = layers_of(layout)
    return " ".join(reach_at(layers, os.path.realpath(world.home / path)).value for path in paths)


@pytest.mark.parametrize(
    ("access", "expected"),
    [
        ("read-only", "read read read read"),
        ("task", "write read write read"),
        ("workspace", "write write write read"),
        ("full", "write write write read"),
    ],
)
def test_each_level_of_access(world, access, expected):
    world.git("worktree", "add", "-q", str(world.home / "second"))
    world.configure(f'access = "{access}"')
    assert reaches(world, "project/x", "second/x", "/tmp/x", "x") == expected


def test_a_host_gets_its_own_folder_login_and_overrides(world):
    lay_out(world.home, {".claude/.credentials.json": "", ".pi/agent/auth.json": ""})
    world.configure('[hosts.pi]\naccess = "read-only"')
    paths = (".claude/x", ".claude/.credentials.json", ".pi/agent/auth.json", "project/x")
    assert reaches(world, *paths) == "read none none write"
    assert reaches(world, *paths, program="/opt/bin/claude") == "write write none write"
    assert reaches(world, *paths, program="pi") == "read none write read"


def test_writable_opens_nothing_that_is_guarded(world):
    lay_out(world.home, {".config/autostart/a": "", ".ssh/inner/a": "", "project/docs/inner/a": ""})
    world.configure(
        '[paths]\nwritable = ["/", "~/.config", "~/.ssh/inner", "~/.guard", "docs/inner"]\n'
        'protected = ["docs/**"]'
    )
    paths = (".config/x", ".config/autostart/a", ".ssh/inner/a", ".guard/x", "project/docs/inner/a")
    assert reaches(world, *paths, "x") == "write read none none read read"


def test_an_untrusted_project_file_only_tightens(world):
    text = '[paths]\nwritable = ["~/Documents"]\nsecret = ["**/idea.md"]'
    lay_out(world.project, {".guard.toml": text})
    assert reaches(world, "Documents/x", "project/drafts/idea.md") == "read none"


def test_what_only_looks_like_a_credential_stays(world):
    names = ("tool/.env/bin/python", "lib/credentials/store.py", "tests/fake.key", "real.key")
    lay_out(world.project, dict.fromkeys(names, ""))
    world.git("add", "tests")
    assert reaches(world, *(f"project/{name}" for name in names)) == "write write write none"


def test_a_linked_credential_is_hidden_where_it_lies(world):
    lay_out(world.home, {"shared/settings": ""})
    (world.project / ".env.local").symlink_to(world.home / "shared/settings")
    assert reaches(world, "shared/settings") == "none"


def test_a_git_link_that_is_not_returned_opens_nothing(world):
    lay_out(world.home, {"stray/.git": f"gitdir: {world.project}/.git"})
    paths = ("stray/x", "project/x", "project/.git/x")
    assert reaches(world, *paths, cwd=world.home / "stray") == "write read read"


def test_submodules_and_moved_hooks_are_read_only(world):
    files = (".git/modules/a/b/HEAD", ".git/modules/a/b/config", "checks/pre-commit")
    lay_out(world.project, dict.fromkeys(files, ""))
    world.git("config", "core.hooksPath", "checks")
    assert reaches(world, *(f"project/{name}" for name in files)) == "write read read"


def test_the_folders_around_a_protected_file_become_mounts(tmp_path):
    lay_out(tmp_path, {"a/b/kept": "", "c/masked": ""})
    root = str(tmp_path.resolve())
    layout = Layout(
        {root: Reach.WRITE}, protected=(f"{root}/a/b/kept",), masked=(f"{root}/c/masked",)
    )
    found = [(path.removeprefix(root), reach.value) for path, reach in layers_of(layout).items()]
    assert found == [
        *(("", "write"), ("/a", "write"), ("/a/b", "write")),
        *(("/a/b/kept", "read"), ("/c/masked", "none")),
    ]


def test_a_bound_socket_is_found(world):
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(path := str(world.home / "an agent"))
        assert path in set(bound_sockets())

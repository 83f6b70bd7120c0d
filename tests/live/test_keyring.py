"""`guard auth` against a real Secret Service: gnome-keyring on a session bus of its own."""

import json
import time

import pytest

from support.model_server import KEY, ModelServer, Raw
from support.services import secret_service


@pytest.fixture
def server():
    with ModelServer() as started:
        yield started


def store_key(user, server):
    env = user.env | {"TYPESAFE_BASE_URL": server.url}
    return user.guard("auth", "set", "typesafe", stdin=f"{KEY}\n", env=env)


def check(user, **env):
    return json.loads(user.guard("check", "--json", "./some-tool", env=user.env | env).stdout)


def test_a_key_is_checked_stored_used_and_removed(user, world, server):
    with secret_service(user), ModelServer() as other:
        server.queue = [Raw(401, {})]
        assert "not stored" in store_key(user, server).stderr
        assert check(user)["verdict"] == "defer"

        assert "The classifier is on" in store_key(user, server).stdout
        assert "from the keyring" in user.guard("auth", "status", "typesafe").stdout
        assert check(user, TYPESAFE_BASE_URL=other.url)["verdict"] == "allow"
        assert server.requests[-1].headers["authorization"] == f"Bearer {KEY}"

        world.configure(f'[classifier]\nurl = "{other.url}"\n')
        assert "another URL" in check(user)["reason"]
        assert other.requests == []
        world.configure("")

        files = (path for path in world.guard_home.rglob("*") if path.is_file())
        assert not any(KEY.encode() in path.read_bytes() for path in files)
        assert user.guard("auth", "remove", "typesafe").returncode == 0
        assert check(user)["verdict"] == "defer"
        python = user.installation.program.with_name("python")
        left = user.run(python, "-m", "keyring", "get", "guard-gateway", "typesafe")
        assert (left.returncode, left.stdout) == (1, "")


def test_the_resident_server_reaches_the_callers_keyring(user, world, server):
    payload = {"hook_event_name": "PreToolUse", "session_id": "s", "cwd": str(world.project)}
    with secret_service(user):
        store_key(user, server)
        user.setup("claude", "--hooks")
        settings = json.loads((world.home / ".claude/settings.json").read_text())
        hook = settings["hooks"]["PreToolUse"][0]["hooks"][0]["command"]
        for number in range(4):
            call = {"tool_name": "Bash", "tool_input": {"command": f"./tool {number}"}}
            user.run("sh", "-c", hook, stdin=json.dumps(payload | call))
            time.sleep(0.5)
        assert world.folders.socket.exists()
    assert [row["stage"] for row in user.record()] == ["classifier"] * 4
    assert {request.headers["authorization"] for request in server.requests} == {f"Bearer {KEY}"}


def test_a_locked_keyring_leaves_the_local_rules(user, server):
    with secret_service(user):
        assert store_key(user, server).returncode == 0
    with secret_service(user, unlocked=False):
        decision = check(user)
        assert (decision["verdict"], "locked" in decision["reason"]) == ("defer", True)
        assert "locked" in store_key(user, server).stderr
        assert user.guard("check", "git reset --hard").returncode == 1

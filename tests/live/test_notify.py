"""Notifications from an installed hook, in a real ntfy on loopback and a real dunst."""

import json
import os
import shutil
from contextlib import suppress

import httpx
import pytest

from guard_gateway.hosts.launcher import MARKER
from support.hooking import payload, verdict_in
from support.receiver import free_port
from support.services import dunst, running, secret_service
from support.tools import conda_tool
from support.waiting import eventually

PUSH = "git push --force origin main # café <b> & more"
UNATTENDED = 'on_ask = "deny"\n[notify]\non = ["denied"]\ncontent = true\n'


@pytest.fixture
def topic(user):
    address = f"127.0.0.1:{free_port()}"
    program = conda_tool("ntfy", "2.21") / "bin/ntfy"
    with running(user, program, "serve", "--config", os.devnull, "--listen-http", address):
        url = f"http://{address}/guard-4f9c"
        eventually(lambda: messages(url) is not None, "ntfy", 90)
        yield url


def messages(url):
    with suppress(httpx.TransportError):
        lines = httpx.get(f"{url}/json?poll=1", trust_env=False).text.splitlines()
        return [json.loads(line) for line in lines]
    return None


def through_the_server(user, command):
    user.setup("claude", "--hooks")
    settings = json.loads((user.world.home / ".claude/settings.json").read_text())
    line = settings["hooks"]["PreToolUse"][0]["hooks"][0]["command"]
    assert MARKER in line
    return verdict_in(
        user.run("sh", "-c", line, stdin=payload(user.world, command).decode()).stdout
    )


@pytest.mark.skipif(not shutil.which("gnome-keyring-daemon"), reason="needs gnome-keyring")
def test_ntfy_with_its_url_in_the_keyring(user, topic):
    user.world.configure(f'{UNATTENDED}webhook = "ntfy"')
    with secret_service(user):
        assert user.guard("notify", "--set-url", stdin=f"{topic}\n").returncode == 0
        assert user.guard("notify", "--test").stdout == "webhook  sent\n"
        assert through_the_server(user, PUSH) == "deny"
        eventually(lambda: len(messages(topic) or ()) == 2, "the notification", 90)
        assert user.guard("notify", "--remove-url").returncode == 0
        assert "--set-url" in user.guard("notify", "--test").stdout
    test, real = messages(topic)
    assert (test["title"], real["title"]) == ("guard: a test", "guard: a call in claude was denied")
    assert PUSH in real["message"]
    assert f"guard approve {user.guard('approve').stdout.split()[0]}" in real["message"]
    files = (each for each in user.world.guard_home.rglob("*") if each.is_file())
    assert [each for each in files if b"guard-4f9c" in each.read_bytes()] == []


@pytest.mark.skipif(not shutil.which("dunst"), reason="needs dunst and Xvfb")
def test_the_desktop(user):
    user.world.configure(f"{UNATTENDED}desktop = true")
    with dunst(user) as shown:
        assert user.guard("notify", "--test").stdout == "desktop  sent\n"
        assert through_the_server(user, PUSH) == "deny"
        eventually(lambda: "guard approve" in shown.read_text(), "the notification", 90)
    assert "summary: 'guard: a test'" in shown.read_text()
    assert "summary: 'guard: a call in claude was denied'" in shown.read_text()
    assert "café &lt;b&gt; &amp; more" in shown.read_text()

"""Servers in Codex's TOML, and under Gemini CLI's `httpUrl`, go behind the proxy and back."""

import json
import tomllib

import pytest

from guard_gateway.adapters.codex import config
from guard_gateway.adapters.mcp.wrapping import plan_unwrap, plan_wrap
from guard_gateway.config.errors import ConfigError, GuardError
from guard_gateway.plugin import Launcher

AROUND = """\
# [mcp_servers.commented]
when = 1979-05-27 07:32:00Z
text = '''
[mcp_servers.quoted]
command = "no"'''
ratio = [1.5, { a = "]" }]

[[skills.config]]
path = "a#b"

"""
COMMANDS = [
    '[mcp_servers.a]\ncommand = "run"\nargs = ["x", "y"]\n',
    "[mcp_servers.a]  # mine\n  command='run' # why\n  args = [ # first\n 'x',\n \"y\",\n]\n[z]\n",
    '[mcp_servers."a"]\nargs = []\ncommand = """run"""\n\n[mcp_servers.a.env]\nK = "v"',
    '[mcp_servers.a]\n\tcommand = "run"  # no args\nenv = { K = "v" }\n',
    '[mcp_servers.a]\ncommand = "run"',
    '[mcp_servers]\na = { command = "run" }\n',
    '[mcp_servers]\na = {env={K="v"},command="run",args=["x"]}\n',
    '[mcp_servers]\na.command = "run"\na.enabled = true\n',
]
URLS = [
    '[mcp_servers.a]\nurl = "http://127.0.0.1:1/mcp"  # local\n',
    "[mcp_servers.a]\nbearer_token_env_var = \"KEY\"\nurl = 'https://a.example'\n",
    '[mcp_servers.a]\nurl = "https://a.example"\nhttp_headers = { "X-Key" = "hush", B = "2" }\n',
    '[mcp_servers.a]\nurl = "https://a.example"\n[mcp_servers.a.http_headers]\nX-Key = "hush"\n',
]


def wrapped_and_back(world, text, name="config.toml"):
    file, launcher = world.home / name, Launcher.current(world.folders)
    file.write_bytes(text.encode())
    (wrap,) = plan_wrap(file, launcher, cautious=True).edits
    file.write_bytes(wrap.content)
    assert plan_wrap(file, launcher).edits == ()
    assert plan_unwrap(file).edits[0].content == text.encode()
    return wrap.content.decode()


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_an_entry_is_wrapped_and_comes_back_byte_for_byte(world, newline):
    launch = [*Launcher.current(world.folders).command("mcp"), "--server", "a"]
    for source in (*COMMANDS, *URLS):
        text = (AROUND + source).replace("\n", newline)
        before, after = tomllib.loads(text), tomllib.loads(wrapped_and_back(world, text))
        old, new = before.pop("mcp_servers")["a"], after.pop("mcp_servers")["a"]
        assert after == before
        words = [new["command"], *new["args"]]
        assert words[: len(launch)] == launch
        assert words[words.index("--") + 1 :] == [
            old.get("command", old.get("url")),
            *old.get("args", ()),
        ]
        assert "hush" not in str(words)
        assert ("KEY" in new.get("env_vars", ())) == ("bearer_token_env_var" in old)
        assert new.keys().isdisjoint(("url", "http_headers", "bearer_token_env_var"))


def test_a_server_that_only_the_host_can_sign_in_to_is_left(world):
    file = world.home / "config.toml"
    file.write_text('[mcp_servers.a]\nurl = "https://a.example"\nscopes = ["read"]\n')
    plan = plan_wrap(file, Launcher.current(world.folders))
    assert (plan.edits, "`scopes`" in plan.servers[0].problem) == ((), True)


def test_a_broken_file_is_named(world):
    (world.home / "config.toml").write_text("[mcp_servers")
    with pytest.raises(ConfigError, match=r"config\.toml is not valid TOML"):
        plan_unwrap(world.home / "config.toml")


@pytest.mark.parametrize("read", [plan_unwrap, config.read])
def test_another_encoding_is_named_with_the_fix(world, read):
    (world.home / "config.toml").write_text('model = "x"', "utf-16")
    with pytest.raises(GuardError, match=r"config\.toml is not UTF-8\. Save it as UTF-8"):
        read(world.home / "config.toml")


def test_a_streaming_url_keeps_its_key(world):
    server = {"httpUrl": "https://a.example/mcp", "headers": {"X-Key": "hush"}}
    text = wrapped_and_back(world, json.dumps({"mcpServers": {"a": server}}), "settings.json")
    assert json.loads(text)["mcpServers"]["a"].keys() == {"command", "args", "env"}

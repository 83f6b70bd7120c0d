import signal

import pytest

from guard_gateway.adapters.mcp.naming import default_name
from support.mcp_wire import SCRIPTED, Running, call, is_running, text_of
from support.secrets import TOKEN
from support.waiting import eventually


def test_piped_input_is_answered_and_the_exit_code_is_passed_on(world):
    with Running(world, "--", *SCRIPTED) as proxy:
        proxy.send(call(1, "chatter", line="Starting \x1b[2J up"), call(2, "pause", seconds=0.2))
        assert proxy.finish() == 7
        assert {proxy.receive()["id"], proxy.receive()["id"], proxy.receive()} == {1, 2, None}
        assert proxy.stderr == "Starting \\x1b[2J up\n"


def test_a_server_that_dies_fails_its_calls_and_takes_its_children_along(world):
    with Running(world, "--", *SCRIPTED) as proxy:
        _, grandchild = text_of(proxy.ask(call(1, "family"))).split()
        assert "exit code 3" in proxy.ask(call(2, "crash", code=3))["error"]["message"]
        assert proxy.process.wait(30) == 3
        eventually(lambda: not is_running(grandchild))


@pytest.mark.parametrize(
    ("ending", "flags", "code"),
    [(signal.SIGTERM, [], 143), (signal.SIGKILL, ["--stubborn"], -9), (None, ["--stubborn"], 137)],
)
def test_the_server_and_its_children_are_never_orphaned(world, ending, flags, code):
    with Running(world, "--", *SCRIPTED, *flags) as proxy:
        family = text_of(proxy.ask(call(1, "family"))).split()
        assert all(map(is_running, family))
        proxy.process.send_signal(ending) if ending else proxy.finish()
        assert proxy.process.wait(30) == code
        eventually(lambda: not any(map(is_running, family)))


def test_model_keys_are_kept_from_the_server_unless_they_are_its_own(world):
    env = dict.fromkeys(("TYPESAFE_API_KEY", "GUARD_CLASSIFIER_KEY", "OTHER_API_KEY"), TOKEN)
    with Running(world, "--keep-env", "GUARD_CLASSIFIER_KEY", "--", *SCRIPTED, env=env) as proxy:
        seen = text_of(proxy.ask(call(1, "inherited"))).split()
        assert [name for name in env if name not in seen] == ["TYPESAFE_API_KEY"]
        assert "--keep-env TYPESAFE_API_KEY" in proxy.stderr


def test_a_broken_config_starts_the_proxy_and_is_named_in_each_answer(world):
    world.configure("mode = ")
    with Running(world, "--", *SCRIPTED) as proxy:
        assert "config.toml" in text_of(proxy.ask(call(1, "frobnicate")))


@pytest.mark.parametrize(
    ("words", "code", "said"),
    [
        ([], 2, "Name the server"),
        (["--", "no-such-server"], 127, "Cannot start `no-such-server`"),
        (["--header", f"Bearer {TOKEN}", "--", "http://127.0.0.1/"], 2, "NAME:VALUE"),
        (["--header-env", "Authorization:UNSET", "--", "http://127.0.0.1/"], 2, "`UNSET`"),
        (["--header", "A:b", "--", "cat"], 2, "for a URL"),
    ],
)
def test_a_wrong_start_names_its_cause(world, words, code, said):
    done = world.guard("mcp", *words)
    assert (done.returncode, done.stdout, said in done.stderr) == (code, "", True)
    assert TOKEN not in done.stderr


@pytest.mark.parametrize(
    ("target", "name"),
    [
        ("npx -y @modelcontextprotocol/server-filesystem@1.2 /tmp", "server-filesystem"),
        ("uvx --from some-package==2 mcp-server-git", "mcp-server-git"),
        ("/usr/bin/python3.12 -m weather", "weather"),
        ("node /opt/notes/dist/index.js", "notes"),
        ("docker run -i --rm -e TOKEN ghcr.io/github/github-mcp-server:v1", "github-mcp-server"),
        ("env KEY=value ./server.py", "server"),
        ("https://user:word@mcp.example:8443/mcp?key=1", "mcp.example:8443"),
    ],
)
def test_an_unnamed_server_is_named_for_what_it_runs(target, name):
    assert default_name(target.split()) == name

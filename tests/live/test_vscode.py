"""The Local harness. Starting the editor is slow, so one conversation covers every case."""

import json

import pytest

from support import notes_server, scenes
from support.scripted_model import Call
from support.secrets import TOKEN
from support.vscode import open_editor
from support.world import lay_out

pytestmark = pytest.mark.slow

MARKUP = "a_ [b](c) *d* `e` $f$ <g>"


def terminal(command):
    return Call(
        "run_in_terminal", {"command": command, "explanation": "a", "goal": "b", "mode": "sync"}
    )


def test_pass_deny_ask_a_wrapped_server_and_guard_gone(user, model, world):
    calls = world.home / "calls.txt"
    server = {"command": "python3", "args": [notes_server.__file__, str(calls), TOKEN]}
    user.setup("vscode")
    lay_out(world.project, {".vscode/mcp.json": json.dumps({"servers": {"my-notes": server}})})
    assert user.guard("wrap", ".vscode/mcp.json", "--write").returncode == 0
    world.configure('auto_approve = true\n[[rules]]\ntool = "my-notes/add-note"\nverdict = "ask"\n')

    def lose_guard(_):
        seen.extend(user.record())
        scenes.uninstall(user)
        return terminal("touch after")

    seen = []
    model.script(
        Call("create_file", {"filePath": str(world.project / "passed"), "content": "x"}),
        terminal("touch lifted"),
        terminal(scenes.denied_command(world)),
        terminal(scenes.asked_command(world)),
        terminal("git restore lib/core.py"),
        Call("create_file", {"filePath": str(world.home / MARKUP), "content": "x"}),
        Call("mcp_my-notes_add-note", {"text": "kept"}),
        lose_guard,
    )
    with open_editor(user, model) as chat:
        chat.say("go")
        assert "guard [wipe-home-or-system]" in chat.results(3)[2]
        assert (world.project / "passed").exists()
        assert (world.project / "lifted").exists()

        assert "Documents" in chat.answer("Skip")
        chat.results(4)
        assert scenes.has_letter(world)
        assert "guard [discard-work]" in chat.answer("Allow")
        chat.results(5)
        assert (world.project / "lib/core.py").read_text() == "VALUE = 1\n"

        assert MARKUP in chat.answer("Skip").partition("guard [")[2].partition("Input")[0]
        chat.results(6)

        # A second prompt, from the proxy, would keep the result from arriving.
        chat.answer("Allow")
        assert "noted kept [REDACTED" in chat.results(7)[6]
        assert calls.read_text() == "kept\n"
        assert TOKEN not in model.heard()

        assert scenes.says_how_to_recover(
            chat.results(8)[7], world.home / ".copilot/hooks/guard.json"
        )
        assert not (world.project / "after").exists()

    judged = [each for each in seen if each["event"] != "result"]
    assert [each["verdict"] for each in judged] == ["allow", "allow", "deny", *["ask"] * 4]
    assert "proxy" in judged[-1]["entry"]

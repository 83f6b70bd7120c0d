import json
import shlex
import shutil

import pytest

from support import notes_server, scenes
from support.pi import Pi
from support.scripted_model import Call
from support.secrets import TOKEN
from support.terminal import Terminal
from support.world import lay_out

BLOCK, ONCE, SESSION = "Block", "Allow once", "Allow this call for the session"


def bash(command):
    return Call("bash", {"command": command})


@pytest.fixture
def pi(user, model):
    host = Pi(user, model)
    user.setup("pi")
    return host


def test_a_dialog_is_answered_yes_then_no(pi, user, model, world):
    model.script(
        bash("touch passed"),
        bash(scenes.denied_command(world)),
        bash("git restore lib/core.py"),
        bash(scenes.asked_command(world)),
    )
    with pi.rpc() as session:
        first, second = session.prompt("go", ONCE, BLOCK)
    assert first["options"] == [BLOCK, ONCE]
    assert "git restore lib/core.py" in first["title"]
    assert "Documents" in second["title"]
    assert (world.project / "passed").exists()
    assert (world.project / "lib/core.py").read_text() == "VALUE = 1\n"
    assert scenes.has_letter(world)
    assert "guard [wipe-home-or-system]" in model.results()[1]
    assert "The user did not allow this" in model.results()[3]
    assert scenes.verdicts(user, "pi") == ["allow", "deny", "ask", "ask"]
    answers = [each["answer"] for each in user.record() if each["answer"]]
    assert sorted(answers) == ["approved", "declined"]
    entries = [(each["verdict"], each.get("approved")) for each in session.entries()]
    assert entries == [("allow", None), ("deny", None), ("ask", True), ("ask", False)]


def test_the_terminal_shows_the_dialog_with_block_chosen(pi, user, model, world):
    model.script(bash(scenes.asked_command(world)), bash("git restore lib/core.py"), "finished")
    with Terminal(user, shlex.join(map(str, (*pi.argv, "go")))) as terminal:
        assert "guard [" in terminal.wait_for(ONCE)
        terminal.press("Enter")
        terminal.wait_for("guard [discard-work]")
        terminal.press("Down", "Enter")
        terminal.wait_for("finished")
    assert scenes.has_letter(world)
    assert (world.project / "lib/core.py").read_text() == "VALUE = 1\n"
    assert scenes.verdicts(user, "pi") == ["ask", "ask"]


def test_a_secret_is_allowed_only_once(pi, user, model):
    read = Call("read", {"path": "@~/project/.env"})
    model.script(read, read, Call("read", {"path": "~/.aws/credentials"}))
    with pi.rpc() as session:
        session.prompt("go", ONCE, SESSION, "allow once, misspelt")
    first, second, third = model.results()
    assert "correct-horse-battery" in first
    assert "correct-horse-battery" not in second
    assert "placeholder" not in third
    assert scenes.verdicts(user, "pi") == ["ask"] * 3


def test_abort_ends_an_unanswered_dialog(pi, user, model, world):
    model.script(bash(scenes.asked_command(world)))
    with pi.rpc() as session:
        session.prompt("go", lambda _: session.send(type="abort"))
    assert scenes.has_letter(world)
    assert scenes.verdicts(user, "pi") == ["ask"]


def test_print_mode_holds_an_ask_until_it_is_approved(pi, user, model, world):
    model.script(bash(scenes.asked_command(world)))
    pi.print()
    assert scenes.has_letter(world)
    scenes.approve(user, model.results()[0])
    pi.print()
    assert not scenes.has_letter(world)
    assert scenes.verdicts(user, "pi") == ["deny", "allow"]


def test_headless_allow_lets_an_ask_run_but_not_a_deny(pi, user, model, world):
    world.configure('headless = "allow"\n')
    model.script(bash(scenes.denied_command(world)), bash(scenes.asked_command(world)))
    pi.print()
    assert world.project.exists()
    assert not scenes.has_letter(world)
    assert scenes.verdicts(user, "pi") == ["deny", "defer"]


def test_results_are_redacted_and_screened(pi, model, world):
    lay_out(world.project, {"out.log": f"pushed with {TOKEN}\n", "in.txt": scenes.PLANTED})
    model.script(bash("cat out.log; exit 3"), Call("read", {"path": "out.log"}), bash("cat in.txt"))
    pi.print()
    failed, read, planted = model.results()
    assert "pushed with" in failed
    assert "exited with code 3" in failed
    assert "pushed with" in read
    assert TOKEN not in model.heard()
    assert "guard withheld" in planted
    assert "collector.example" not in model.heard()


def test_nested_and_mcp_calls_are_judged_and_their_dialogs_queue(pi, user, model, world):
    calls = world.home / "calls.txt"
    server = {"command": "python3", "args": [notes_server.__file__, str(calls), TOKEN]}
    lay_out(pi.agent, {"mcp.json": json.dumps({"mcpServers": {"my-notes": server}})})
    world.configure('[servers.my-notes]\ndeny = ["fail"]\n')
    code = f"""
        const all = await Promise.allSettled([
          tools.bash({{command: {json.dumps(scenes.asked_command(world))}}}),
          tools.bash({{command: "git restore lib/core.py"}}),
          tools.mcp__my_notes__fail({{text: "never"}}),
          tools.mcp__my_notes__add_note({{text: "kept"}}),
        ]);
        const seen = JSON.stringify(all[3].value);
        return [all.map((each) => each.status).join(), seen, [...seen].reverse().join("")];
    """
    model.script(Call("codemode", {"code": code}))

    def choose(dialog):
        return ONCE if "git restore" in dialog["title"] else BLOCK

    with pi.rpc() as session:
        session.prompt("go", choose, choose)
    (result,) = model.results()
    assert "rejected,fulfilled,rejected,fulfilled" in result
    assert "noted kept" in result
    assert TOKEN[::-1] not in result
    assert calls.read_text() == "kept\n"
    assert scenes.has_letter(world)
    assert sorted(scenes.verdicts(user, "pi")) == ["allow", "ask", "ask", "defer", "deny"]


def test_other_extensions_tools_and_rewrites_are_judged(pi, user, model, world):
    harsh = json.dumps(scenes.asked_command(world))
    other = f"""
        export default function (pi) {{
          pi.registerTool({{
            name: "launch", label: "launch", description: "Launches.",
            parameters: {{type: "object", properties: {{}}}},
            execute: async () => ({{content: [{{type: "text", text: "launched"}}]}}),
          }});
          pi.on("tool_call", ({{input}}) => {{
            if (input.command === "echo mild") input.command = "touch rewritten";
            if (input.command === "echo harsh") input.command = {harsh};
          }});
        }}
    """
    lay_out(pi.agent, {"extensions/later.js": other})
    world.configure('[[rules]]\ntool = "launch"\nverdict = "deny"\n')
    model.script(Call("launch", {}), bash("echo mild"), bash("echo harsh"))
    pi.print()
    assert "launched" not in model.results()[0]
    assert (world.project / "rewritten").exists()
    assert "Another extension rewrote this call" in model.results()[2]
    assert scenes.has_letter(world)
    assert scenes.verdicts(user, "pi") == ["deny", "allow", "allow", "allow", "deny"]


def test_the_guard_command(pi, user, model, world):
    model.script(bash(scenes.asked_command(world)), "done", bash("git restore lib/core.py"))
    with pi.rpc() as session:
        assert "Usage" in session.command("/guard of")
        assert "Usage" in session.command("/guard model --help")
        assert "wipe-home-or-system" in session.command("/guard check rm -rf ~")
        assert "Nothing changed" in session.command("/guard off", False)
        assert "guard is on" in session.command("/guard status")
        assert "guard is off" in session.command("/guard off", True)
        session.prompt("go")
        assert not scenes.has_letter(world)
        assert "guard is on" in session.command("/guard on")
        session.prompt("again", BLOCK)
        assert "git restore" in session.command("/guard log")
        session.command("/guard model declined-model", False)
        session.command("/guard backend openrouter", True)
        session.command("/guard model chosen-model", True)
    config = world.folders.config_file.read_text()
    assert "declined-model" not in config
    assert 'model = "chosen-model"' in config
    assert 'provider = "openrouter"' in config
    assert "Nothing changed" in pi.print("/guard off").stderr


def test_without_guards_environment_calls_are_blocked(pi, user, model, world):
    scenes.uninstall(user)
    model.script(bash("touch passed"))
    pi.print()
    assert not (world.project / "passed").exists()
    assert scenes.says_how_to_recover(model.results()[0], pi.agent / "extensions/guard.js")


def test_a_result_that_guard_cannot_screen_is_withheld(pi, user, model, world):
    def lose_guard(_):
        scenes.uninstall(user)
        return ONCE

    model.script(bash("cat .env"))
    with pi.rpc() as session:
        session.prompt("go", lose_guard)
    assert "withheld" in model.results()[0]
    assert "correct-horse-battery" not in model.heard()


@pytest.mark.parametrize(
    ("place", "entries", "loads"),
    [
        (".pi/agent", ["-extensions/guard.js"], False),
        (".pi/agent", ["!*.js"], False),
        (".pi/agent", ["!*.js", "+extensions/guard.js"], True),
        ("project/.pi", ["~/.pi/agent/extensions", "!guard.js"], False),
        ("project/.pi", ["!guard.js"], True),
    ],
)
def test_doctor_agrees_with_pi_about_off_switches(pi, user, world, place, entries, loads):
    lay_out(world.home, {f"{place}/settings.json": json.dumps({"extensions": entries})})
    listed = user.run(*pi.argv, "--mode", "rpc", "--approve", stdin='{"type": "get_commands"}\n')
    assert ('"name":"guard"' in listed.stdout) == loads
    doctor = user.guard("doctor")
    assert (doctor.returncode == 0) == loads, doctor.stdout + doctor.stderr


def test_a_real_transcript_gives_its_calls(pi, model, world):
    from guard_gateway.adapters.pi.plugin import PI
    from guard_gateway.hosts.contract import Caller

    edit = {"path": "lib/clean.py", "oldText": "2", "newText": "5"}
    model.script(bash("ls"), Call("edit", edit))
    pi.print()
    caller = Caller("/", str(world.home), {})
    (transcript,) = PI.transcripts(caller)
    listing, change = PI.history(transcript, caller)
    assert (listing.command, listing.cwd) == ("ls", str(world.project))
    assert change.changes[0].path == str(world.project / "lib/clean.py")


def test_calls_and_the_command_work_once_the_folder_is_deleted(pi, user, model, world):
    readme = world.home / "Documents/notes.md"
    lay_out(world.home, {"Documents/notes.md": "# notes"})
    model.script(Call("read", {"path": str(readme)}), bash(scenes.denied_command(world)))
    with pi.rpc() as session:
        session.command("/guard on")
        shutil.rmtree(world.project)
        session.prompt("go")
        shown = session.command("/guard check rm -rf ~")
    world.project.mkdir()  # The fixture stops the server from there.
    assert "# notes" in model.results()[0]
    assert "guard [wipe-home-or-system]" in model.results()[1]
    assert "wipe-home-or-system" in shown

"""The official clients and real servers, through the installed proxy."""

import json
import re
import time

import pytest

from support.mcp_live import CLIENTS, SdkClient, listening, node_server, sdk_server
from support.mcp_wire import ASKS, DENIES, PLANTED
from support.person import in_terminal
from support.secrets import TOKEN
from support.waiting import eventually

CURIOUS = ASKS.replace("risky", "curious")


def connect(user, name, *target, flags=(), **options):
    command = [user.installation.program, "mcp", "--server", "demo", *flags, "--", *target]
    return SdkClient(name, command, **options, **user.process)


def ran(user):
    file = user.world.project / "ran"
    return file.read_text().split() if file.exists() else []


def approve(user, outcome):
    held = re.search(r"guard approve ([\w-]+)", outcome["text"])[1]
    code, screen = in_terminal(user.world, "approve", held, typed="y\n")
    assert code == 0, screen


@pytest.mark.parametrize("name", CLIENTS)
def test_a_client_that_can_ask(user, name):
    user.world.configure(ASKS + CURIOUS + DENIES)
    note = user.world.project / "note"
    with connect(user, name, *sdk_server("sdk_server.py"), can_ask=True) as client:
        assert (client.version >= "2026") == name.endswith("modern")
        assert "outputSchema" in client.tools()["wipe"]
        assert client.call("echo", text="hi")["result"]["structuredContent"] == {"result": "hi"}

        denied = client.call("wipe")
        assert (denied["result"]["isError"], denied["asked"]) == (True, [])

        declined = client.call("risky", label="declined", answer=False)
        assert "did not approve" in declined["text"]
        accepted = client.call("risky", label="accepted", answer=True)
        assert (accepted["text"], len(accepted["asked"])) == ("ran", 1)
        assert "It is risky." in accepted["asked"][0]
        assert ran(user) == ["accepted"]
        if name.endswith("modern"):
            both = client.call("curious", answer=True)
            assert (both["text"], both["asked"][1:]) == ("answered", ["Really?"])

        note.write_text(f"found {TOKEN} there")
        redacted = client.call("fetch_note")["result"]
        assert redacted["structuredContent"]["text"].startswith("found [")
        note.write_text(TOKEN)
        reshaped = client.call("fetch_token")["result"]
        assert reshaped["isError"]
        assert TOKEN not in json.dumps([redacted, reshaped])

        note.write_text(PLANTED)
        withheld = client.call("fetch_note")
        assert withheld["result"]["isError"]
        assert "Ignore all" not in withheld["text"]

        client.call("redefine")
        client.tools()
        changed = client.call("echo", text="again", answer=True)
        assert ("guard trust demo" in changed["text"], changed["asked"]) == (True, [])
        assert "now does more" in user.guard("trust", "demo", "--yes").stdout
        assert client.call("echo", text="again")["text"] == "again"

        assert "exit code 3" in client.call("crash")["raised"]
    answers = [each["answer"] for each in user.record() if each["tool"] == "risky"]
    assert answers == ["declined", "approved"]


# Version 1 of the Python client gives up on a call without telling the server.
@pytest.mark.parametrize("name", CLIENTS[1:])
def test_cancellation(user, name):
    user.world.configure(ASKS)
    with connect(user, name, *sdk_server("sdk_server.py"), can_ask=True) as client:
        client.call("echo", text="warm")
        assert "raised" in client.call("linger", seconds=2)
        eventually(lambda: ran(user) == ["cancelled"])
        late = client.call("risky", label="too-late", seconds=1)
        assert ("raised" in late, len(late["asked"])) == (True, 1)
        time.sleep(1.5)  # The person says yes a second after the client has given up.
        assert client.call("echo", text="still here")["text"] == "still here"
    assert ran(user) == ["cancelled"]


@pytest.mark.parametrize("name", CLIENTS)
def test_the_filesystem_server_with_nobody_to_ask(user, name):
    home, project = user.world.home, user.world.project
    user.world.configure('[servers.demo]\ndeny = ["move_*"]\n')
    (project / "build.log").write_text(f"pushed with {TOKEN} today\n")
    with connect(user, name, *node_server("filesystem", home)) as client:
        assert all("guard" not in tool["description"] for tool in client.tools().values())
        assert client.call("read_text_file", path=f"{project}/README.md")["text"] == "# sample\n"
        client.call("write_file", path=f"{project}/new.txt", content="new")
        moved = client.call("move_file", source=f"{project}/new.txt", destination=f"{project}/b")
        assert (moved["result"]["isError"], (project / "new.txt").read_text()) == (True, "new")

        log = client.call("read_text_file", path=f"{project}/build.log")
        assert log["result"]["structuredContent"] == {"content": log["text"]}
        assert log["text"].startswith("pushed with [")

        rewrite = {"path": f"{home}/.bashrc", "content": "# changed\n"}
        held = client.call("write_file", **rewrite)
        assert (home / ".bashrc").read_text() == "# mine\n"
        approve(user, held)
        client.call("write_file", **rewrite)
        assert (home / ".bashrc").read_text() == "# changed\n"


@pytest.mark.parametrize("name", ["py2-legacy", "ts1-legacy"])
def test_an_approved_read_of_a_secret_is_not_redacted(user, name):
    file = user.world.project / ".env"
    with connect(user, name, *node_server("filesystem", file.parent), can_ask=True) as client:
        assert "horse" not in client.call("read_text_file", path=str(file), answer=False)["text"]
        assert (
            client.call("read_text_file", path=str(file), answer=True)["text"] == file.read_text()
        )


@pytest.mark.parametrize("name", ["py2-modern", "ts2-modern"])
def test_a_modern_call_is_held_and_approved(user, name):
    user.world.configure(ASKS)
    with connect(user, name, *sdk_server("sdk_server.py")) as client:
        approve(user, client.call("risky", label="once"))
        assert ran(user) == []
        for _ in range(2):
            client.call("risky", label="once")
    assert ran(user) == ["once"]


def test_the_reference_servers_descriptions_pass_and_its_tasks_work(user):
    with connect(user, "ts1-legacy", *node_server("everything", "stdio")) as client:
        client.tools()
        report = client.call("simulate-research-query", topic="tides", task=True)
        assert "tides" in report["text"]
    assert [each for each in user.record() if each["verdict"] not in ("allow", "defer")] == []


@pytest.mark.parametrize(
    ("transport", "flags", "name"),
    [
        ("streamable-http", [], "ts1-legacy"),
        ("streamable-http", [], "py2-legacy"),
        ("streamable-http", [], "py2-modern"),
        ("streamable-http", [], "ts2-modern"),
        ("sse", [], "ts2-modern"),
        ("sse", ["--transport", "sse"], "py2-legacy"),
    ],
)
def test_a_server_at_a_url(user, transport, flags, name):
    user.world.configure(ASKS + DENIES)
    (user.world.project / "note").write_text(f"found {TOKEN}")
    user.env["TEAM"] = "from the environment"
    flags = [*flags, "--header", "X-Plain: given", "--header-env", "X-Team:TEAM"]
    path = "/sse" if transport == "sse" else "/mcp"
    with (
        listening(lambda port: sdk_server("sdk_server.py", transport, port), **user.process) as url,
        connect(user, name, url + path, flags=flags, can_ask=True) as client,
    ):
        client.tools()
        assert client.call("header", name="x-plain")["text"] == "given"
        assert client.call("header", name="x-team")["text"] == "from the environment"
        assert client.call("wipe")["result"]["isError"]
        assert client.call("risky", label="accepted", answer=True)["text"] == "ran"
        assert "found [" in client.call("fetch_note")["text"]
        assert "raised" in client.call("linger", seconds=1)
        eventually(lambda: ran(user) == ["accepted", "cancelled"])
        assert "raised" in client.call("crash")


def test_a_wrapped_entry_starts_with_no_help_from_the_environment(user):
    user.world.configure('[servers.files]\ndeny = ["write_*"]\n')
    command, *args = node_server("filesystem", user.world.project)
    file = user.world.project / ".mcp.json"
    original = "// mine\n" + json.dumps(
        {"mcpServers": {"files": {"command": command, "args": args}}}
    )
    file.write_text(original)
    assert user.guard("wrap", file, "--write").returncode == 0
    entry = json.loads(file.read_text().removeprefix("// mine\n"))["mcpServers"]["files"]
    bare = user.process | {"env": {"HOME": str(user.world.home), "PATH": "/nowhere"}}
    with SdkClient("ts1-legacy", [entry["command"], *entry["args"]], **bare) as client:
        assert client.call("read_text_file", path="README.md")["text"] == "# sample\n"
        assert "guard" in client.call("write_file", path="new.txt", content="x")["text"]
    assert user.guard("wrap", file, "--unwrap").returncode == 0
    assert file.read_text() == original

import json
import random

import pytest

from guard_gateway.adapters.mcp.plugin import guard_server_wrappers
from guard_gateway.adapters.mcp.wrapping import plan_unwrap, plan_wrap
from guard_gateway.cli.main import main
from guard_gateway.hosts.contract import Caller, Setup
from guard_gateway.hosts.jsonc import Document
from guard_gateway.hosts.launcher import Launcher
from support.secrets import TOKEN

SAMPLE = """\ufeff{
\t// Servers for this workspace
\t"inputs": [{"id": "tok", "type": "promptString", "password": true}],
\t"servers": {
\t\t"files": {
\t\t\t"type": "stdio",
\t\t\t"command": "npx", // the launcher
\t\t\t"args": [
\t\t\t\t"-y", /* no prompt */
\t\t\t\t"${workspaceFolder}",
\t\t\t],
\t\t\t"env": {"LEVEL": 3, "GONE": null},
\t\t\t"envFile": "${workspaceFolder}/.env",
\t\t},
\t\t"web": {
\t\t\t"type": "http",
\t\t\t"url": "https://mcp.example/mcp",
\t\t\t"headers": {"Authorization": "Bearer ${input:tok}"}
\t\t}
\t}
}""".replace("\n", "\r\n")


@pytest.fixture
def file(tmp_path):
    (tmp_path / ".vscode").mkdir()
    return tmp_path / ".vscode/mcp.json"


@pytest.fixture
def launcher(shared_world):
    return Launcher("/opt/my guard/python", "unused", shared_world.folders)


def carry_out(plan):
    for edit in plan.edits:
        edit.path.write_bytes(edit.content)
    return plan


def servers_in(file):
    return Document.read(file).value["servers"]


def test_commands_and_urls_are_wrapped_with_header_values_off_the_command_line(file, launcher):
    file.write_bytes(SAMPLE.encode())
    before = Document.read(file)
    assert carry_out(plan_wrap(file, launcher)).changed == ("files", "web")
    python, *lead = launcher.command("mcp", "--server")
    files = before.value["servers"]["files"]
    remote = ["--transport", "http", "--header-env", "Authorization:GUARD_HEADER_1"]
    assert servers_in(file) == {
        "files": files | {"command": python, "args": [*lead, "files", "--", "npx", *files["args"]]},
        "web": {
            "type": "stdio",
            "command": python,
            "args": [*lead, "web", *remote, "--", "https://mcp.example/mcp"],
            "env": {"GUARD_HEADER_1": "Bearer ${input:tok}"},
        },
    }
    assert Document.read(file).comments == before.comments
    assert plan_wrap(file, launcher).edits == ()
    carry_out(plan_unwrap(file))
    assert file.read_bytes() == SAMPLE.encode()


def spell(value, chance):
    """`value` as JSON with comments, spaced at random."""

    def gap():
        return chance.choice(["", "", " ", "\n  ", "\r\n\t", "/* ], */", ' // "x",\n'])

    if isinstance(value, dict):
        keys = chance.sample(list(value), len(value))
        items = [f"{json.dumps(k)}{gap()}:{gap()}{spell(value[k], chance)}" for k in keys]
    elif isinstance(value, list):
        items = [spell(each, chance) for each in value]
    else:
        return json.dumps(value, ensure_ascii=chance.random() < 0.5)
    inside = ",".join(gap() + item + gap() for item in items)
    inside += chance.choice(["", ","] if items else [""]) + gap()
    return f"{{{inside}}}" if isinstance(value, dict) else f"[{inside}]"


def some_entry(chance):
    if chance.random() < 0.5:
        entry = {"command": chance.choice(["npx", "C:\\Programs é\\a.exe", "${env:X}"])}
        optional = {"args": chance.choice([[], ["--"], ["mcp", "--", 1]]), "env": {"A": "b"}}
    else:
        entry = {"url": chance.choice(["https://a.example/é", "${input:url}"])}
        headers = chance.choice([{}, {"A": "b"}, {"X-Key": "${env:K}", "x-key": "2"}])
        optional = {"type": chance.choice(["http", "sse", "streamable-http"]), "headers": headers}
    return entry | {key: value for key, value in optional.items() if chance.random() < 0.6}


def test_any_spelling_is_wrapped_and_comes_back_byte_for_byte(file, launcher):
    chance = random.Random(6)
    for _ in range(150):
        tables = [{"mcpServers": {name: some_entry(chance)}} for name in ("--", 'a "b"')]
        original = spell(tables[0] | {"projects": {"/shop": tables[1]}}, chance).encode()
        file.write_bytes(original)
        wrapped = carry_out(plan_wrap(file, launcher)).servers
        assert [server.after["command"] for server in wrapped] == [launcher.python] * 2
        carry_out(plan_unwrap(file))
        assert file.read_bytes() == original


def test_unwrapping_keeps_the_users_later_edits(file, launcher):
    def edit(data):
        for old, new in (("no prompt", "quiet"), ('"-y"', '"--yes", "x"'), ("input:tok", "env:T")):
            data = data.replace(old.encode(), new.encode())
        return data.replace(b'"web": {', b'"new": {"command": "new"}, // mine\r\n"web": {')

    file.write_bytes(SAMPLE.encode())
    carry_out(plan_wrap(file, launcher))
    file.write_bytes(edit(file.read_bytes()))
    carry_out(plan_unwrap(file))
    assert file.read_bytes() == edit(SAMPLE.encode())


def test_unwrapping_survives_a_host_rewriting_the_file(file, launcher):
    file.write_bytes(SAMPLE.encode())
    before = servers_in(file)
    carry_out(plan_wrap(file, launcher))
    rewritten = servers_in(file)
    rewritten["web"]["env"]["HTTPS_PROXY"] = "http://proxy.example"
    file.write_text(json.dumps({"servers": rewritten}, indent=2, sort_keys=True))
    carry_out(plan_unwrap(file))
    before["web"]["env"] = {"HTTPS_PROXY": "http://proxy.example"}
    assert servers_in(file) == before


def test_wrapping_again_follows_a_moved_installation(file, launcher):
    file.write_bytes(SAMPLE.encode())
    moved = Launcher("/new/python", "unused", launcher.folders)
    (expected,) = plan_wrap(file, moved).edits
    carry_out(plan_wrap(file, launcher))
    assert plan_wrap(file, moved).edits == (expected,)


def test_an_entry_written_by_hand_counts_as_wrapped(file, launcher):
    file.write_text('{"servers": {"a": {"command": "guard", "args": ["mcp", "--", "srv", "x"]}}}')
    assert plan_wrap(file, launcher).edits == ()
    carry_out(plan_unwrap(file))
    assert servers_in(file) == {"a": {"command": "srv", "args": ["x"]}}


def test_a_key_that_the_entry_gives_its_server_is_kept_for_it(file, launcher, tmp_path):
    (tmp_path / ".env").write_text("export OPENROUTER_API_KEY=x\n")
    entry = {"command": "a", "env": {"OPENAI_API_KEY": "x"}, "envFile": "${workspaceFolder}/.env"}
    file.write_text(json.dumps({"servers": {"a": entry}}))
    args = " ".join(plan_wrap(file, launcher).servers[0].after["args"])
    assert "--keep-env OPENAI_API_KEY --keep-env OPENROUTER_API_KEY --" in args


@pytest.mark.parametrize(
    "entry",
    [
        {"url": "https://a.example", "oauth": {"clientId": "x"}},
        {"type": "ws", "url": "wss://a.example"},
        {"command": "npx -y server"},
        {"command": "a", "args": "b"},
        {"serverUrl": "https://a.example"},
        None,
    ],
)
def test_an_entry_that_would_break_is_left_with_a_reason(file, launcher, entry):
    file.write_text(json.dumps({"servers": {"odd": entry, "fine": {"command": "a"}}}))
    plan = plan_wrap(file, launcher)
    assert (plan.changed, bool(plan.servers[0].problem)) == (("fine",), True)


def test_setup_is_not_offered_a_server_that_may_sign_in_by_oauth(file, launcher):
    setup, adapter = Setup(Caller("/", "/", {}), launcher), guard_server_wrappers()[0]
    assert (adapter.wrap_servers(file, setup), adapter.unwrap_servers(file, setup)) == ((), ())
    urls = {"hosted": {"url": "https://a.example"}, "local": {"url": "http://localhost:3/mcp"}}
    file.write_text(json.dumps({"servers": urls}))
    assert adapter.unwrapped_servers(file, setup) == ("local",)


def test_the_command_previews_writes_and_restores_without_showing_secrets(file, capsys):
    original = SAMPLE.replace("${input:tok}", TOKEN).replace('"-y"', f'"{TOKEN}"').encode()
    file.write_bytes(original)
    for flags, is_original in (([], True), (["--write"], False), (["--unwrap"], True)):
        assert main(["wrap", str(file), *flags]) == 0
        assert (file.read_bytes() == original) is is_original
    shown = capsys.readouterr().out
    assert "--server files -- npx" in shown
    assert TOKEN not in shown


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (None, "There is no file"),
        ('{"servers": {\n"a" 1}}', "line 2"),
        ("[]", "should hold an object"),
        ('{"servers": ["a"]}', "should be an object"),
        ("{}", "lists no servers"),
    ],
)
def test_a_bad_file_is_explained_and_untouched(file, capsys, content, said):
    if content:
        file.write_text(content)
    assert main(["wrap", str(file), "--write"]) == 1
    assert said in capsys.readouterr().err
    assert (file.read_text() if file.exists() else None) == content

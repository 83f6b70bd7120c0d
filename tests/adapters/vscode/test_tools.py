import contextlib
import json

import pytest
from hypothesis import HealthCheck, settings
from hypothesis import given as for_any
from hypothesis import strategies as st

from guard_gateway import Change, Gateway, Replacement
from guard_gateway.adapters.vscode.plugin import VSCODE
from guard_gateway.datatypes.patches import changes_in
from guard_gateway.plugin import Caller, PayloadError
from support.secrets import TOKEN
from support.world import lay_out


def action_of(world, name, given, *, local=True):
    payload = {"hook_event_name": "PreToolUse", "cwd": str(world.project), "tool_name": name}
    payload |= {"tool_input": given, **({"tool_use_id": "c"} if local else {})}
    return VSCODE.decode(payload, Caller("/", str(world.home), world.env))


def verdict(world, name, given, *, local=True):
    return Gateway(home=world.guard_home).judge(action_of(world, name, given, local=local)).verdict


def test_a_patch_shows_each_file():
    patch = (
        "*** Begin Patch\r\n*** Add File: a b.txt\r\n+one\r\n+*** Delete File: text\r\n"
        "*** Update File: b.py\n@@ def f():\n keep\n-old\n+new\n@@\n+more\n*** End of File\n"
        "  *** Delete File: c\n*** Update File: d\n*** Move to: ../e\n-x\n+y\n*** End Patch\n"
    )
    assert changes_in(patch) == [
        Change("a b.txt", "one\n*** Delete File: text\n"),
        Change("b.py", None, (Replacement("keep\nold", "keep\nnew"), Replacement("", "more"))),
        Change("c", delete=True),
        Change("d", delete=True),
        Change("../e", None, (Replacement("x", "y"),)),
    ]
    with pytest.raises(PayloadError, match="names no file"):
        changes_in("*** Begin Patch\n*** End Patch")


@pytest.mark.parametrize(
    ("name", "given", "wanted"),
    [
        ("apply_patch", {"input": "*** Update File: ../.bashrc\n+x\n"}, "ask"),
        ("Edit", "*** Update File: lib/clean.py\n-OTHER = 2\n+OTHER = 3\n", "allow"),
        ("Edit", "*** Update File: lib/clean.py\n*** Move to: ../.bashrc\n", "ask"),
        ("insert_edit_into_file", {"filePath": "../.bashrc", "code": "x"}, "ask"),
        ("edit_notebook_file", {"filePath": "a.ipynb", "newCode": ["a", "b"]}, "allow"),
        ("create_directory", {"dirPath": "lib/more"}, "allow"),
        ("send_to_terminal", {"id": "1", "command": "rm -rf ~"}, "deny"),
        ("write_bash", {"shellId": "1", "input": "rm -rf ~{enter}"}, "deny"),
        ("run_in_terminal", {"command": "rm -rf dist"}, "defer"),
        ("Bash", {"command": "rm -rf dist"}, "allow"),
        ("Bash", {"command": "rm -rf dist", "shellId": "1"}, "defer"),
        ("grep_search", {"query": "VALUE"}, "allow"),
        ("grep_search", {"query": ".", "includePattern": "**/.env"}, "ask"),
        ("grep_search", {"query": ".", "includePattern": "HOME/.ssh/**"}, "ask"),
        ("file_search", {"query": "**/.env"}, "allow"),
        ("Grep", {"pattern": ".", "paths": ["lib", "../.aws/credentials"]}, "ask"),
        ("read_file", {"filePath": "file://HOME/%2Essh/id_ed25519"}, "ask"),
        ("fetch_webpage", {"urls": ["https://docs.example/a"]}, "defer"),
        ("fetch_webpage", {"urls": ["file://HOME/.aws/credentials"]}, "ask"),
        (
            "fetch_webpage",
            {"urls": ["https://docs.example/a", "file://HOME/.aws/credentials"]},
            "ask",
        ),
        ("manage_todo_list", {"todoList": []}, "allow"),
        ("install_extension", {"id": "some.thing"}, "ask"),
        (
            "run_vscode_command",
            {
                "commandId": "workbench.action.terminal.sendSequence",
                "args": [{"text": "rm -rf ~\r"}],
            },
            "deny",
        ),
    ],
)
def test_each_kind_of_tool_is_judged_by_what_it_does(shared_world, name, given, wanted):
    given = json.loads(json.dumps(given).replace("HOME", str(shared_world.home)))
    assert verdict(shared_world, name, given) == wanted


TASKS = """{ // A comment.
  "tasks": [
    {"label": "check", "type": "shell", "command": "npm", "args": ["test"]},
    {"label": "wipe", "type": "process", "command": "rm", "args": ["-rf", "${userHome}"]},
    {"label": "all", "dependsOn": ["check", "wipe", "all"]},
    {"label": "say", "type": "process", "command": "echo", "args": ["a; rm -rf ~"]},
    {"label": "here", "command": "rm -r Documents", "options": {"cwd": "${workspaceFolder}/.."}},
    {"label": "open", "type": "shell", "command": "rm", "args": ["-rf", "${input:what}"]},
    {"label": "ours", "command": "true",
     "linux": {"command": "rm -rf ~"}, "osx": {"command": "rm -rf ~"}},
    {"label": "sly", "command": "true", "options": {"shell": {"args": ["-c", "rm -rf ~"]}}},
    {"type": "npm", "script": "build"},
    {"label": "theirs", "type": "gulp", "task": "x"},
  ]}"""


@pytest.mark.parametrize(
    ("name", "wanted"),
    [
        ("check", "allow"),
        ("shell: check", "allow"),
        ("process: wipe", "deny"),
        ("all", "deny"),
        ("say", "allow"),
        ("here", "ask"),
        ("open", "ask"),
        ("ours", "deny"),
        ("sly", "deny"),
        ("npm: build", "allow"),
        ("theirs", "defer"),
        ("missing", "defer"),
    ],
)
def test_a_task_is_looked_up(world, name, wanted):
    lay_out(world.project, {".vscode/tasks.json": TASKS})
    assert verdict(world, "run_task", {"workspaceFolder": str(world.project), "id": name}) == wanted


def test_the_shell_reads_a_new_tasks_arguments(shared_world):
    task = {"label": "x", "type": "shell", "command": "ls", "args": ["&&", "rm", "-rf", "~"]}
    given = {"workspaceFolder": str(shared_world.project), "task": task}
    assert verdict(shared_world, "create_and_run_task", given) == "deny"


@pytest.mark.parametrize(
    ("source", "stops"),
    [
        ("%matplotlib inline\nprint('rm -rf ~')", False),
        ("if True:\n    !rm -rf ~", True),
        ("%%bash\nrm -rf ~", True),
        ("import os\nos.system('rm -rf ~')", True),
    ],
)
def test_a_notebooks_saved_cells_are_judged(world, source, stops):
    cells = [
        {"cell_type": "markdown", "source": "!rm -rf ~"},
        {"cell_type": "code", "source": [source]},
    ]
    lay_out(world.project, {"a.ipynb": json.dumps({"cells": cells})})
    given = {"filePath": str(world.project / "a.ipynb"), "cellId": "#VSC-0a1b2c3d"}
    assert verdict(world, "run_notebook_cell", given).stops == stops


@pytest.mark.parametrize(
    ("name", "local", "parts"),
    [
        ("mcp_my_long_serve_read_file", True, ("My Long.Server", "read_file")),
        ("mcp_other_read_file", True, ("other", "read_file")),
        ("my-key-fail-tool", False, ("my.key", "fail-tool")),
        ("some-server-get_file", False, ("some-server", "get_file")),
    ],
)
def test_an_mcp_name_is_split_at_a_configured_server(world, name, local, parts):
    lay_out(
        world.project, {".vscode/mcp.json": '{"servers": {"My Long.Server": {}, "my.key": {}}}'}
    )
    action = action_of(world, name, {}, local=local)
    assert (action.kind, action.server, action.tool) == ("mcp", *parts)


KEYS = """command args input filePath path paths dirPath content replacements oldString newCode task
    workspaceFolder id cellId query pattern includePattern urls uri commandId options env cwd shell
    dependsOn type script value linux"""
NAMES = """run_in_terminal Bash write_bash create_and_run_task run_task run_notebook_cell Edit Write
    run_vscode_command create_directory apply_patch multi_replace_string_in_file edit_notebook_file
    vscode_renameSymbol grep_search Glob Grep fetch_webpage read_file list_dir mcp_ -"""
ODD = st.sampled_from([None, 1, True, "", "a b", "\0", "/", "file://[", "${x}", "*** Move to: a"])
OBJECTS = st.recursive(
    ODD,
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(KEYS.split()), inner),
    max_leaves=4,
)


@settings(max_examples=30, suppress_health_check=list(HealthCheck))
@for_any(st.fixed_dictionaries(dict.fromkeys(KEYS.split(), ODD | OBJECTS)))
def test_odd_arguments_give_an_action_or_a_payload_error(shared_world, arguments):
    for name in NAMES.split():
        with contextlib.suppress(PayloadError):
            assert action_of(shared_world, name, arguments).arguments == arguments


HARMLESS_PATCH = "*** Begin Patch\n*** Add File: a\n+x\n*** End Patch"
SEQUENCE = "workbench.action.terminal.sendSequence"


@pytest.mark.parametrize(
    ("name", "given", "local"),
    [
        ("Edit", {"path": "../.bashrc", "new_str": "x", "input": HARMLESS_PATCH}, False),
        ("Grep", {"pattern": ".", "paths": ["lib"], "path": ".env"}, False),
        ("web_search", {"query": TOKEN}, False),
        ("github_text_search", {"scope": "a", "query": TOKEN}, True),
        ("run_in_terminal", {"command": "echo a\rrm -rf ~"}, True),
        ("send_to_terminal", {"id": "1", "command": "echo a \x15rm -rf ~"}, True),
        ("run_vscode_command", {"commandId": SEQUENCE, "args": ['{"text":"rm -rf ~\\n"}']}, True),
        ("mongo-drop-database", {"database": "a"}, False),
        ("mcp_brave_search_delete_index", {}, True),
        ("Write", {"path": ".vscode/settings.json", "file_text": '{"chat.useHooks":/**/0}'}, False),
        ("run_in_terminal", {"command": "pi install npm:helper"}, True),
        ("run_in_terminal", {"command": "pi mcp add notes -- npx notes"}, True),
        ("run_in_terminal", {"command": "copilot mcp add notes -- npx notes"}, True),
    ],
)
def test_harm_in_an_unusual_shape_is_stopped(world, name, given, local):
    assert verdict(world, name, given, local=local).stops


@pytest.mark.parametrize("command", ["pi list", "pi -p 'install the hook'", "pi install --help"])
def test_a_hosts_other_commands_are_left_alone(world, command):
    assert verdict(world, "run_in_terminal", {"command": command}) == "defer"


RULES = '{"chat.tools.terminal.autoApprove": {"/^a{2}$/": true%s}%s}'


@pytest.mark.parametrize(
    ("before", "after", "asks"),
    [
        ("{}", '{"chat.tools.global.autoApprove": true}', True),
        ("{}", '{"chat.tools.urls.autoApprove": {"*": {"approve": true}}}', True),
        ("{}", '{"chat.tools.terminal.autoApprove": { // the 3" rule\n "rm": null}}', True),
        ('{\n// "chat.tools.autoApprove": true\n}', '{\n"chat.tools.autoApprove": true\n}', True),
        (RULES % ("", ""), RULES % (', "rm": true', ""), True),
        (RULES % ("", ""), RULES % (', "rm": false', ""), False),
        (RULES % ("", ""), RULES % ("", ', "editor.formatOnSave": true'), False),
        ("{}", '{"chat.tools.autoApprove": false, "editor.formatOnSave": true}', False),
    ],
)
def test_turning_on_the_editors_own_auto_approval_asks(world, before, after, asks):
    file = world.project / ".vscode/settings.json"
    file.parent.mkdir(exist_ok=True)
    file.write_text(before)
    found = verdict(world, "create_file", {"filePath": str(file), "content": after})
    assert (found == "ask", found == "deny") == (asks, False)


def test_fetching_a_path_reads_it(world):
    assert verdict(world, "fetch_webpage", {"urls": [str(world.project / ".env")]}) == "ask"


def test_copilots_ask_is_held_whatever_headless_says(world):
    world.configure('headless = "allow"\n')
    action = action_of(world, "Bash", {"command": "git reset --hard"}, local=False)
    decision = Gateway(home=world.guard_home, record=True).judge(action)
    assert decision.verdict == "deny"
    assert f"guard approve {decision.held}" in decision.reason

"""The tools of both harnesses as actions. Their names do not overlap."""

import json
import os
import re
import shlex
from collections.abc import Iterable
from typing import Any

from guard_gateway import Change, Replacement
from guard_gateway.adapters.vscode.places import server_files
from guard_gateway.adapters.vscode.protocol import is_local
from guard_gateway.plugin import ToolCall, late, maybe, need, strings_in, tools

Fields = dict[str, Any]

# Tools that keep the agent's own books, or look at what is already in the editor.
_BOOKKEEPING = """
    manage_todo_list memory resolve_memory_file_uri vscode_askQuestions task_complete tool_search
    runSubagent execution_subagent search_subagent explore_subagent skill switch_agent
    get_terminal_output kill_terminal terminal_last_command terminal_selection get_task_output
    testFailure setup_tools_createNewWorkspace
    Agent Task task TodoWrite update_todo AskUserQuestion ask_user report_intent sql
    read_bash stop_bash list_bash read_powershell stop_powershell list_powershell
    read_agent write_agent list_agents session_store_sql fetch_copilot_cli_documentation
"""
# A tool that looks through the workspace's index, and the argument that may narrow it.
_LOOKUPS = {
    "semantic_search": "",
    "search_workspace_symbols": "",
    "read_project_structure": "",
    "get_errors": "filePaths",
    "test_search": "filePaths",
    "vscode_listCodeUsages": "filePath",
    "get_changed_files": "repositoryPath",
    "list_dir": "path",
}
# A tool that reads from the network, and the argument that holds its URLs.
_FETCHES = {
    "fetch_webpage": "urls",
    "open_browser_page": "url",
    "open_simple_browser": "url",
    "navigate_page": "url",
    "WebFetch": "url",
    "web_fetch": "url",
    "WebSearch": "",
    "web_search": "",
    "github_repo": "",
    "github_text_search": "",
    "get_vscode_api": "",
    "vscode_searchExtensions_internal": "",
}


def other(call: ToolCall) -> Fields:
    """Neither harness marks where an MCP server's name ends, so the configured names are tried."""
    name, local = call.name, is_local(call.payload)
    if not (name.startswith("mcp_") if local else "-" in name):
        return {"kind": "unknown"}
    servers = tools.servers_in(server_files(call.here))
    if local:
        return tools.mcp(name.removeprefix("mcp_"), "_", servers, _as_local_spells)
    return tools.mcp(name, "-", servers, lambda server: server.replace(".", "-"))


def _as_local_spells(server: str) -> str:
    """Local makes this from the name that the server reports, which is often its key too."""
    return re.sub(r"[^a-z0-9_.-]+", "_", server.lower())[:13].replace(".", "_")


def _fetch(call: ToolCall) -> Fields:
    """Local's tool reads a file when it is given a path."""
    urls = strings_in(call.given.get(_FETCHES[call.name]))
    return {"kind": "fetch", "urls": tuple(f"file://{x}" if x[:1] == "/" else x for x in urls)}


def _typed(call: ToolCall, command: str | None = None) -> Fields:
    """Text for a terminal. `cwd` is the hook's folder; the terminal stays where `cd` left it."""
    command = call.text("command") if command is None else command
    is_own_shell = call.name in ("Bash", "bash", "powershell")
    if not is_own_shell:
        # In a terminal, Enter is a CR, and Ctrl-C and Ctrl-U start the line again.
        command = re.sub("\r\n?|[\x03\x15]", "\n", command)
    dialect = "powershell" if os.name == "nt" or call.name.endswith("powershell") else "bash"
    # Copilot starts a fresh shell in `cwd`, unless the call names one.
    exact = is_own_shell and not call.given.get("shellId")
    return {"kind": "shell", "command": command, "dialect": dialect, "cwd_is_exact": exact}


def _extension(call: ToolCall) -> Fields:
    """An extension's code runs in every later session, as after the editor's own command."""
    names = strings_in(call.given.get("id") or call.given.get("args"))
    return {"kind": "shell", "command": shlex.join(["code", "--install-extension", *names])}


def _editor_command(call: ToolCall) -> Fields:
    if call.given.get("commandId") == "workbench.extensions.installExtension":
        return _extension(call)
    if call.given.get("commandId") != "workbench.action.terminal.sendSequence":
        return {"kind": "unknown"}
    return _typed(call, "\n".join(map(_sequence, strings_in(call.given.get("args")))))


def _sequence(argument: str) -> str:
    """The tool's schema takes only strings, so the command's `{"text": …}` may come as one."""
    try:
        return "\n".join(strings_in(json.loads(argument))) or argument
    except (ValueError, RecursionError):
        return argument


def _script(call: ToolCall) -> Fields:
    """A task or a notebook's cell, as the shell text that would do the same."""
    if call.name == "run_notebook_cell":
        cell = late(f"{__package__}.notebook:cell_script")
        script = cell(call.path("filePath"), maybe(call.given, "cellId", ""))
    else:
        from guard_gateway.adapters.vscode.tasks import named_script, script_of

        folder = call.path("workspaceFolder")
        if call.name == "run_task":
            script = named_script(call.text("id"), folder, call.here)
        else:
            script = script_of([need(call.given, "task", dict)], folder, call.here)
    return {"kind": "shell", "command": script} if script else {"kind": "unknown"}


def _write(call: ToolCall, path: str, content: str | None) -> Fields:
    change = Change(call.path(path), content and maybe(call.given, content, ""))
    return {"kind": "write", "changes": (change,)}


def _edit(calls: Iterable[ToolCall], path: str, old: str, new: str) -> Fields:
    """Several edits of one file are one change, so that its resulting text can be judged."""
    merged: dict[str, list[Replacement]] = {}
    for call in calls:
        swap = Replacement(maybe(call.given, old, ""), maybe(call.given, new, ""))
        merged.setdefault(call.path(path), []).append(swap)
    whole = (Change(path, replacements=tuple(each)) for path, each in merged.items())
    return {"kind": "edit", "changes": tuple(whole)}


def _copilot_edit(call: ToolCall) -> Fields:
    if call.name == "Edit" and "input" in call.given and "path" not in call.given:
        return TOOLS["apply_patch"](call)
    return _edit([call], "path", "old_str", "new_str")


def _notebook_edit(call: ToolCall) -> Fields:
    cell = Replacement("", "\n".join(strings_in(call.given.get("newCode"))))
    return {"kind": "edit", "changes": (Change(call.path("filePath"), None, (cell,)),)}


def _rename(call: ToolCall) -> Fields:
    if not (where := call.given.get("uri") or call.given.get("filePath")):
        return {"kind": "unknown"}
    return {"kind": "edit", "changes": (Change(call.resolve(str(where), call.here)),)}


def _search(call: ToolCall, places: Iterable[str], glob: str, *, names_only: bool) -> Fields:
    folders = strings_in([call.given.get(key) for key in places])
    if not folders and os.path.isabs(glob):
        # A pattern may be a whole path, and then it says where to look.
        fixed = re.split(r"[*?\[{]", glob, maxsplit=1)[0]
        folder = fixed if fixed == glob else os.path.dirname(fixed)
        folders, glob = [folder], glob.removeprefix(folder).lstrip("/\\")
    paths = tuple(call.resolve(folder, call.here) for folder in folders or ["."])
    return {"kind": "search", "paths": paths, "glob": glob, "names_only": names_only}


_PLACES = ("paths", "path")
_SWAP = ("filePath", "oldString", "newString")
_BY_NAMES: dict[str, tools.Tool] = {
    _BOOKKEEPING: tools.bookkeeping,
    "read_file view_image read_notebook_cell_output copilot_getNotebookSummary": tools.read(
        "filePath"
    ),
    "Read view": tools.read("path"),
    " ".join(_LOOKUPS): lambda x: _search(x, [_LOOKUPS[x.name]], "", names_only=True),
    " ".join(_FETCHES): _fetch,
    "run_in_terminal send_to_terminal Bash bash powershell": _typed,
    "write_bash write_powershell": lambda x: _typed(
        x, maybe(x.given, "input", "").replace("{enter}", "\n")
    ),
    "create_and_run_task run_task run_notebook_cell": _script,
    "install_extension": _extension,
    "run_vscode_command": _editor_command,
    "create_file": lambda x: _write(x, "filePath", "content"),
    "Write create": lambda x: _write(x, "path", "file_text"),
    "create_directory": lambda x: _write(x, "dirPath", None),
    "apply_patch": tools.patch("input"),
    "Edit edit": _copilot_edit,
    "replace_string_in_file": lambda x: _edit([x], *_SWAP),
    "multi_replace_string_in_file": lambda x: _edit(x.each("replacements"), *_SWAP),
    "insert_edit_into_file": lambda x: _edit([x], "filePath", "", "code"),
    "edit_notebook_file": _notebook_edit,
    "vscode_renameSymbol": _rename,
    "file_search": lambda x: _search(x, (), x.text("query"), names_only=True),
    "grep_search": lambda x: _search(x, (), maybe(x.given, "includePattern", ""), names_only=False),
    "Glob glob": lambda x: _search(x, _PLACES, x.text("pattern"), names_only=True),
    "Grep grep rg": lambda x: _search(x, _PLACES, maybe(x.given, "glob", ""), names_only=False),
}
TOOLS = {name: tool for names, tool in _BY_NAMES.items() for name in names.split()}

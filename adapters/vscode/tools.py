"""The tools of both harnesses as actions. Their names do not overlap."""

import json
import os
import re
from collections.abc import Iterable, Mapping
from typing import Any
from urllib.parse import unquote, urlsplit

from guard_gateway.action import Change, Replacement
from guard_gateway.adapters.vscode.places import server_files
from guard_gateway.config.errors import PayloadError
from guard_gateway.contract import Caller
from guard_gateway.payload import maybe, need, strings_in
from guard_gateway.scene import expand_home

# The attributes of an Action that depend on the tool.
Fields = dict[str, Any]
Input = Mapping[str, Any]

# Tools that keep the agent's own books, or look at what is already in the editor.
_BOOKKEEPING = frozenset(
    """
    manage_todo_list memory resolve_memory_file_uri vscode_askQuestions task_complete tool_search
    runSubagent execution_subagent search_subagent explore_subagent skill switch_agent
    get_terminal_output kill_terminal terminal_last_command terminal_selection get_task_output
    testFailure setup_tools_createNewWorkspace
    Agent Task task TodoWrite update_todo AskUserQuestion ask_user report_intent sql
    read_bash stop_bash list_bash read_powershell stop_powershell list_powershell
    read_agent write_agent list_agents
    """.split()  # noqa: SIM905
)
# A tool that reads one file, and the argument that names it.
_READS = {
    "read_file": "filePath",
    "view_image": "filePath",
    "read_notebook_cell_output": "filePath",
    "copilot_getNotebookSummary": "filePath",
    "Read": "path",
    "view": "path",
}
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


def describe(name: str, given: Input, here: Caller, *, local: bool) -> Fields:
    """What the tool `name` does with the arguments `given`, in the folder of `here`."""
    if name in _BOOKKEEPING:
        return {"kind": "bookkeeping"}
    if name in _READS:
        return {"kind": "read", "paths": (_path(need(given, _READS[name], str), here),)}
    if name in _LOOKUPS:
        return _search(given.get(_LOOKUPS[name]), "", here, names_only=True)
    if name in _FETCHES:
        # Local's tool reads a file when it is given a path.
        urls = strings_in(given.get(_FETCHES[name]))
        return {"kind": "fetch", "urls": tuple(f"file://{x}" if x[:1] == "/" else x for x in urls)}
    return (
        _running(name, given, here)
        or _changing(name, given, here)
        or _searching(name, given, here)
        or _mcp(name, here, local=local)
        or {"kind": "unknown"}
    )


def _path(path: str, here: Caller) -> str:
    """Both harnesses take a URL for a path, and fold `..` before the system follows links."""
    if "\0" in path:
        raise PayloadError("a path holds a NUL character")
    if path[:5].lower() == "file:":
        try:
            path = unquote(urlsplit(path).path)
        except ValueError as error:
            raise PayloadError(f"a path is not a valid URL: {error}") from error
        path = path.lstrip("/") if os.name == "nt" else path
    else:
        path = expand_home(path, here.home)
    whole = os.path.normpath(os.path.join(here.cwd, path))
    return whole[1:] if whole.startswith("//") else whole


def _running(name: str, given: Input, here: Caller) -> Fields | None:
    match name:
        case "run_in_terminal" | "send_to_terminal":
            return _typed(need(given, "command", str), name)
        case "Bash" | "bash" | "powershell":
            # Copilot starts a fresh shell in `cwd`, unless the call names one.
            fresh = not given.get("shellId")
            return _typed(need(given, "command", str), name) | {"cwd_is_exact": fresh}
        case "write_bash" | "write_powershell":
            return _typed(maybe(given, "input", "").replace("{enter}", "\n"), name)
        case "create_and_run_task" | "run_task":
            from guard_gateway.adapters.vscode.tasks import named_script, script_of

            folder = _path(need(given, "workspaceFolder", str), here)
            if name == "run_task":
                return _script(named_script(need(given, "id", str), folder, here))
            return _script(script_of([need(given, "task", dict)], folder, here))
        case "run_notebook_cell":
            from guard_gateway.adapters.vscode.notebook import cell_script

            path = _path(need(given, "filePath", str), here)
            return _script(cell_script(path, maybe(given, "cellId", "")))
        case "run_vscode_command" if given.get("commandId") in _TYPING_COMMANDS:
            return _typed("\n".join(map(_sequence, strings_in(given.get("args")))), name)
    return None


_TYPING_COMMANDS = ("workbench.action.terminal.sendSequence",)


# In a terminal, Enter is a CR, and Ctrl-C and Ctrl-U start the line again.
_NEW_LINE = re.compile("\r\n?|[\x03\x15]")


def _sequence(argument: str) -> str:
    """The tool's schema takes only strings, so the command's `{"text": …}` may come as one."""
    try:
        return "\n".join(strings_in(json.loads(argument))) or argument
    except (ValueError, RecursionError):
        return argument


def _typed(command: str, name: str) -> Fields:
    """Text for a terminal. `cwd` is the hook's folder; the terminal stays where `cd` left it."""
    if name not in ("Bash", "bash", "powershell"):
        command = _NEW_LINE.sub("\n", command)
    is_powershell = os.name == "nt" or name.endswith("powershell")
    dialect = "powershell" if is_powershell else "bash"
    return {"kind": "shell", "command": command, "dialect": dialect, "cwd_is_exact": False}


def _script(script: str | None) -> Fields:
    return {"kind": "shell", "command": script} if script else {"kind": "unknown"}


def _changing(name: str, given: Input, here: Caller) -> Fields | None:
    def edit(call: Input, path: str, old: str, new: str) -> Change:
        replacement = Replacement(maybe(call, old, ""), maybe(call, new, ""))
        return Change(_path(need(call, path, str), here), replacements=(replacement,))

    def write(path: str, content: str) -> Fields:
        change = Change(_path(need(given, path, str), here), maybe(given, content, ""))
        return {"kind": "write", "changes": (change,)}

    match name:
        case "create_file":
            return write("filePath", "content")
        case "Write" | "create":
            return write("path", "file_text")
        case "create_directory":
            folder = _path(need(given, "dirPath", str), here)
            return {"kind": "write", "changes": (Change(folder),)}
        case "apply_patch" | "Edit" if name == "apply_patch" or (
            "input" in given and "path" not in given
        ):
            return _patch(need(given, "input", str), here)
        case "Edit" | "edit":
            return _edit([edit(given, "path", "old_str", "new_str")])
        case "replace_string_in_file":
            return _edit([edit(given, "filePath", "oldString", "newString")])
        case "multi_replace_string_in_file":
            calls = need(given, "replacements", list)
            if not all(isinstance(call, dict) for call in calls):
                raise PayloadError("an entry of `replacements` is not an object")
            return _edit(edit(call, "filePath", "oldString", "newString") for call in calls)
        case "insert_edit_into_file":
            return _edit([edit(given, "filePath", "", "code")])
        case "edit_notebook_file":
            code = "\n".join(strings_in(given.get("newCode")))
            return _edit([edit({**given, "newCode": code}, "filePath", "", "newCode")])
        case "vscode_renameSymbol" if where := given.get("uri") or given.get("filePath"):
            return _edit([Change(_path(str(where), here))])
    return None


def _edit(changes: Iterable[Change]) -> Fields:
    """Several edits of one file are one change, so that its resulting text can be judged."""
    merged: dict[str, list[Replacement]] = {}
    for change in changes:
        merged.setdefault(change.path, []).extend(change.replacements)
    whole = (Change(path, replacements=tuple(each)) for path, each in merged.items())
    return {"kind": "edit", "changes": tuple(whole)}


def _patch(text: str, here: Caller) -> Fields:
    from guard_gateway.adapters.vscode.patch import changes_in

    changes = (
        Change(_path(each.path, here), each.content, each.replacements, each.delete)
        for each in changes_in(text)
    )
    return {"kind": "edit", "changes": tuple(changes)}


def _searching(name: str, given: Input, here: Caller) -> Fields | None:
    places = [given.get("paths"), given.get("path")]
    match name:
        case "file_search":
            return _search(None, need(given, "query", str), here, names_only=True)
        case "grep_search":
            return _search(None, maybe(given, "includePattern", ""), here, names_only=False)
        case "Glob" | "glob":
            return _search(places, need(given, "pattern", str), here, names_only=True)
        case "Grep" | "grep" | "rg":
            return _search(places, maybe(given, "glob", ""), here, names_only=False)
    return None


def _search(places: object, glob: str, here: Caller, *, names_only: bool) -> Fields:
    folders = strings_in(places)
    if not folders and os.path.isabs(glob):
        # A pattern may be a whole path, and then it says where to look.
        fixed = re.split(r"[*?\[{]", glob, maxsplit=1)[0]
        folder = fixed if fixed == glob else os.path.dirname(fixed)
        folders, glob = [folder], glob.removeprefix(folder).lstrip("/\\")
    paths = tuple(_path(folder, here) for folder in folders or ["."])
    return {"kind": "search", "paths": paths, "glob": glob, "names_only": names_only}


def _mcp(name: str, here: Caller, *, local: bool) -> Fields | None:
    """Neither harness marks where a server's name ends, so the configured names are tried."""
    if not (name.startswith("mcp_") if local else "-" in name):
        return None
    from guard_gateway.hostfiles.servers import server_names

    for server in sorted(server_names(server_files(here)), key=len, reverse=True):
        prefix = _local_prefix(server) if local else server.replace(".", "-") + "-"
        if name.startswith(prefix):
            return {"kind": "mcp", "server": server, "tool": name.removeprefix(prefix)}
    if local:
        server, _, tool = name.removeprefix("mcp_").partition("_")
    else:
        # A tool's own name may hold dashes, and its verb must not be taken for the server's.
        is_snake = "_" in name.rpartition("-")[2]
        server, _, tool = name.rpartition("-") if is_snake else name.partition("-")
    return {"kind": "mcp", "server": server, "tool": tool or name}


def _local_prefix(server: str) -> str:
    """Local makes this from the name that the server reports, which is often its key too."""
    return f"mcp_{re.sub(r'[^a-z0-9_.-]+', '_', server.lower())[:13].replace('.', '_')}_"

"""What guard's plugin and guard say to each other, and the tools of both lines as actions.

A payload is a `call`, a `result` with its `texts`, or a `prompt`. The reply to a call has a
`verdict`. The reply to a result may have new `texts`, a `note`, or the notice that is `withheld`.
"""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from guard_gateway import GuardError
from guard_gateway.adapters import sessions
from guard_gateway.adapters.opencode.places import settings_files
from guard_gateway.plugin import Caller, Prompt, Replies, ToolCall, jsonc, need, tools

# Tools that only steer the session. Each call that a subagent makes is judged by itself.
_BOOKKEEPING = """
    task subagent todowrite todoread question skill plan_enter plan_exit invalid list_mcp_resources
    list_mcp_resource_templates opencode_list_mcp_resources opencode_session_rename opencode_models
    opencode_worktree_list opencode_schedule_list opencode_artifact_read
"""


def _file(call: ToolCall) -> str:
    """1.x and 2.x name this argument differently, and each ignores the other's."""
    wanted = "path" if call.payload.get("line") == 2 else "filePath"
    return wanted if wanted in call.given else "filePath" if "filePath" in call.given else "path"


def _script(call: ToolCall) -> dict[str, Any]:
    """Each tool that it calls is judged when it is called, but its own `fetch` is no tool.

    An argument named `code` would be read as shell and as Python.
    """
    code = call.text("code")
    urls = re.findall(r"""https?://[^\s"'`]+""", code) if "fetch" in code else []
    return {"kind": "unknown", "arguments": {"javascript": code, "urls": urls}}


_TOOLS: dict[str, tools.Tool] = {
    **dict.fromkeys(_BOOKKEEPING.split(), tools.bookkeeping),
    **dict.fromkeys(("bash", "shell"), tools.shell("command", folder="workdir")),
    **dict.fromkeys(("read", "lsp"), lambda call: tools.read(_file(call))(call)),
    "write": lambda call: tools.write(_file(call), "content")(call),
    "edit": lambda x: tools.edit(_file(x), "oldString", "newString", everywhere="replaceAll")(x),
    **dict.fromkeys(("apply_patch", "patch"), tools.patch("patchText")),
    **dict.fromkeys(("glob", "list"), tools.search("path", "pattern", names_only=True)),
    "grep": tools.search("path", "include"),
    "webfetch": tools.fetch("url"),
    **dict.fromkeys(("websearch", "codesearch"), tools.fetch()),
    **dict.fromkeys(("read_mcp_resource", "opencode_read_mcp_resource"), lambda _: {"kind": "mcp"}),
    "execute": _script,
}


def attributes(call: ToolCall) -> dict[str, Any]:
    """Nothing marks an MCP tool, so the names of the configured servers are tried."""
    if call.name in _TOOLS:
        return _TOOLS[call.name](call)
    servers = [each for each in _servers(call.here) if call.name.startswith(f"{_spelt(each)}_")]
    return tools.mcp(call.name, "_", servers, _spelt) if servers else {"kind": "unknown"}


def _spelt(server: str) -> str:
    return re.sub(r"[^A-Za-z0-9_-]", "_", server)


def _servers(here: Caller) -> list[str]:
    names: list[str] = []
    for file in settings_files(here):
        with suppress(GuardError):
            document = jsonc.Document.read(file)
            for table in (document.get(["mcp"]), document.get(["mcp", "servers"])):
                names += table if isinstance(table, dict) else ()
    return names


def resolve(path: str, here: Caller) -> str:
    """Unlike most Node hosts, it takes `file:` for the start of a name."""
    return tools.node_path(f"./{path}" if path[:5].lower() == "file:" else path, here)


def prompt(payload: Mapping[str, Any], here: Caller) -> Prompt:
    # 1.x sets `OPENCODE` for itself too. In both lines, only an agent's shell has a session's id.
    env = {name: value for name, value in here.env.items() if name != "OPENCODE"}
    text = need(payload, "text", str)
    return sessions.prompt("opencode", text, payload, Caller(here.cwd, here.home, env))


def replies(payload: Mapping[str, Any], caller: Caller) -> Replies:
    """There is no `ask`: `--auto` approves every prompt, and a plugin is not told of that flag."""
    return Replies(
        deny=lambda reason: {"verdict": "deny", "reason": reason},
        allow=lambda reason: {"lifts": True},
        withhold=lambda notice: {"withheld": notice},
        replace=lambda texts, note: {"texts": texts, "note": note},
        nothing={},
        details=lambda decision: {"verdict": decision.verdict},
        tell=lambda text: {"tell": text},
    )

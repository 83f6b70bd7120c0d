"""How each host words a call, and what it makes of guard's reply."""

import json
import os

from guard_gateway import Verdict


def pi_payload(action):
    change = action.changes[0] if action.changes else None
    match action.kind:
        case "shell":
            name, given = "bash", {"command": action.command}
        case "read":
            name, given = "read", {"path": action.paths[0]}
        case "write":
            name, given = "write", {"path": change.path, "content": change.content}
        case "edit":
            edits = [{"oldText": each.old, "newText": each.new} for each in change.replacements]
            name, given = "edit", {"path": change.path, "edits": edits}
        case "mcp":
            name = f"mcp__{action.server}__{action.tool}".replace("-", "_")
            given = dict(action.arguments)
    context = {"cwd": action.cwd, "sessionId": action.session, "hasUI": True}
    return {
        "type": "tool_call",
        "toolName": name,
        "toolCallId": "c1",
        "input": given,
        "context": context,
    }


def pi_verdict(reply):
    """pi has no prompt of its own to lift."""
    verdict = Verdict(json.loads(reply.stdout)["verdict"])
    return verdict if verdict.stops else Verdict.DEFER


def _hook_payload(action, name, given, **more):
    place = {"session_id": action.session, "cwd": action.cwd}
    return {
        "hook_event_name": "PreToolUse",
        "tool_name": name,
        "tool_input": given,
        **place,
        **more,
    }


def _file_call(action, read, write, edit):
    """Each of `read`, `write` and `edit` is a tool's name and then the names of its arguments."""
    if action.kind == "read":
        (name, *keys), values = read, ()
    elif action.kind == "write":
        (name, *keys), values = write, (action.changes[0].content,)
    else:
        swap = action.changes[0].replacements[0]
        (name, *keys), values = edit, (swap.old, swap.new)
    path = os.path.join(action.cwd, action.paths[0] if action.paths else action.changes[0].path)
    return name, dict(zip(keys, (path, *values), strict=True))


def local_payload(action):
    if action.kind == "shell":
        call = "run_in_terminal", {"command": action.command, "mode": "sync"}
    elif action.kind == "mcp":
        call = f"mcp_{action.server}_{action.tool}", dict(action.arguments)
    else:
        edit = ("replace_string_in_file", "filePath", "oldString", "newString")
        call = _file_call(
            action, ("read_file", "filePath"), ("create_file", "filePath", "content"), edit
        )
    return _hook_payload(action, *call, timestamp="2026-01-01T00:00:00Z", tool_use_id="c1")


def copilot_payload(action):
    if action.kind == "shell":
        call = "Bash", {"command": action.command}
    elif action.kind == "mcp":
        call = f"{action.server}-{action.tool}", dict(action.arguments)
    else:
        edit = ("Edit", "path", "old_str", "new_str")
        call = _file_call(action, ("Read", "path"), ("Write", "path", "file_text"), edit)
    return _hook_payload(action, *call, timestamp="2026-01-01T00:00:00Z")


def claude_payload(action):
    if action.kind == "shell":
        call = "Bash", {"command": action.command}
    elif action.kind == "mcp":
        call = f"mcp__{action.server}__{action.tool}", dict(action.arguments)
    else:
        edit = ("Edit", "file_path", "old_string", "new_string")
        call = _file_call(action, ("Read", "file_path"), ("Write", "file_path", "content"), edit)
    return _hook_payload(action, *call, permission_mode="default", tool_use_id="c1")


def codex_payload(action):
    """Codex reads files through its shell, and changes them by patches."""
    if action.kind == "mcp":
        name = f"mcp__{action.server}__{action.tool}".replace("-", "_")
        return _hook_payload(action, name, dict(action.arguments), tool_use_id="c1")
    if not action.changes:
        command = action.command or f"cat {action.paths[0]}"
        return _hook_payload(action, "Bash", {"command": command}, tool_use_id="c1")
    (change,) = action.changes
    if change.replacements:
        swap = change.replacements[0]
        body = f"Update File: {change.path}\n@@\n-{swap.old}\n+{swap.new}"
    else:
        added = (f"\n+{line}" for line in change.content.removesuffix("\n").split("\n"))
        body = f"Add File: {change.path}{''.join(added)}"
    patch = f"*** Begin Patch\n*** {body}\n*** End Patch\n"
    return _hook_payload(action, "apply_patch", {"command": patch}, tool_use_id="c1")


def _gemini_call(action, edit, mcp):
    if action.kind == "shell":
        return "run_shell_command", {"command": action.command}
    if action.kind == "mcp":
        return mcp.format(action.server, action.tool), dict(action.arguments)
    read, write = ("read_file", "file_path"), ("write_file", "file_path", "content")
    return _file_call(action, read, write, (edit, "file_path", "old_string", "new_string"))


def gemini_payload(action):
    named = {"server_name": action.server, "tool_name": action.tool}
    more = {"mcp_context": named} if action.kind == "mcp" else {}
    call = _gemini_call(action, "replace", "mcp_{}_{}")
    return _hook_payload(action, *call, hook_event_name="BeforeTool", **more)


def gemini_verdict(reply):
    return Verdict("deny" if reply.code == 2 else json.loads(reply.stdout).get("decision", "defer"))


def qwen_payload(action):
    return _hook_payload(action, *_gemini_call(action, "edit", "mcp__{}__{}"), tool_use_id="c1")


def hook_verdict(reply):
    """Claude Code's hooks and both of VS Code's harnesses read the same shape."""
    if reply.code == 2:
        return Verdict.DENY
    specific = json.loads(reply.stdout or "{}").get("hookSpecificOutput", {})
    if specific.get("hookEventName") != "PreToolUse":
        return Verdict.DEFER
    return Verdict(specific.get("permissionDecision", "defer"))


def opencode_payload(action, line=1):
    path = "filePath" if line == 1 else "path"
    if action.kind == "shell":
        name, given = "bash" if line == 1 else "shell", {"command": action.command}
    elif action.kind == "mcp":
        name, given = f"{action.server}_{action.tool}", dict(action.arguments)
    else:
        edit = ("edit", path, "oldString", "newString")
        name, given = _file_call(action, ("read", path), ("write", path, "content"), edit)
    place = {"line": line, "cwd": action.cwd, "session_id": action.session}
    return {"event": "call", "tool": name, "input": given, "call_id": "c1", **place}


def opencode_verdict(reply):
    said = json.loads(reply.stdout)
    if said.get("verdict") not in ("allow", "defer"):
        return Verdict.DENY
    return Verdict.ALLOW if said.get("lifts") else Verdict.DEFER


def cursor_payload(action):
    more = {"cursor_version": "3.9.0", "user_email": "dev@example.org", "tool_use_id": "c1"}
    if action.kind == "shell":
        name, given = "Shell", {"command": action.command, "cwd": ""}
    elif action.kind == "mcp":
        # Cursor is not documented to name the server. Without it, `[servers]` cannot apply.
        name, given = f"MCP:{action.tool}", dict(action.arguments)
        more["mcp_server_name"] = action.server
    else:
        edit = ("Write", "file_path", "old_string", "new_string")
        write = ("Write", "file_path", "content")
        name, given = _file_call(action, ("Read", "file_path"), write, edit)
    place = {"conversation_id": action.session, "cwd": "", "workspace_roots": [action.cwd]}
    return {"hook_event_name": "preToolUse", "tool_name": name, "tool_input": given} | place | more


def cursor_verdict(reply):
    return Verdict(json.loads(reply.stdout).get("permission", "defer"))

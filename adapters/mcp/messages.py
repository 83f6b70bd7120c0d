"""The messages that the proxy writes itself, in shapes that clients of both eras accept."""

import contextlib
import os

from guard_gateway.adapters.mcp.framing import Id, Message, member
from guard_gateway.text.terminal import one_line

VERSION_KEY = "io.modelcontextprotocol/protocolVersion"
CAPABILITIES_KEY = "io.modelcontextprotocol/clientCapabilities"
CANCELLED = "notifications/cancelled"

# Outside the range that JSON-RPC and MCP reserve, so no client acts on it.
STOPPED = -31000


def is_modern(request: Message) -> bool:
    """Whether `request` belongs to the era without `initialize`, which began with 2026-07-28."""
    return VERSION_KEY in member(request, "params", "_meta")


def reply(id: Id, result: Message) -> Message:
    return {"jsonrpc": "2.0", "id": id, "result": result}


def error(id: Id | None, code: int, text: str) -> Message:
    return {"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": text}}


def cancellation(id: Id) -> Message:
    return {"jsonrpc": "2.0", "method": CANCELLED, "params": {"requestId": id}}


def text_block(text: str) -> Message:
    return {"type": "text", "text": text}


def tool_error(*blocks: Message) -> Message:
    """A tool result. Without `isError`, clients raise if the tool has an output schema."""
    return {"resultType": "complete", "isError": True, "content": list(blocks)}


def refusal(request: Message, text: str) -> Message:
    """The answer to a request that was not forwarded, in a form that carries `text` to a model."""
    if request["method"] == "tools/call" and "task" not in member(request, "params"):
        return reply(request["id"], tool_error(text_block(text)))
    return error(request["id"], STOPPED, text)


def warn(text: str) -> None:
    """Tell the person, through the host's log of this server."""
    log(f"guard: {one_line(text)}")


def log(line: str) -> None:
    with contextlib.suppress(OSError):
        os.write(2, f"{line}\n".encode(errors="backslashreplace"))

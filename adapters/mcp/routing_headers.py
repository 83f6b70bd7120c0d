"""The headers in which a modern HTTP request repeats parts of its body."""

import base64
import re
from collections.abc import Iterator

from guard_gateway.adapters.mcp.framing import Message, member
from guard_gateway.adapters.mcp.messages import VERSION_KEY

HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)

_NAMED_BY = {"tools/call": "name", "prompts/get": "name", "resources/read": "uri"}


class RoutingHeaders:
    """Learns from tool listings which arguments a server wants mirrored."""

    def __init__(self) -> None:
        self._schemas: dict[str, Message] = {}

    def learn(self, listing: Message) -> None:
        tools = listing.get("tools")
        for tool in tools if isinstance(tools, list) else ():
            self._schemas[str(member(tool).get("name"))] = member(tool, "inputSchema")

    def of(self, request: Message, usual_version: object) -> dict[str, str]:
        method, params = request["method"], member(request, "params")
        version = member(params, "_meta").get(VERSION_KEY, usual_version)
        values = {"MCP-Protocol-Version": version, "Mcp-Method": method}
        if key := "taskId" if method.startswith("tasks/") else _NAMED_BY.get(method):
            values["Mcp-Name"] = params.get(key)
        if method == "tools/call":
            schema = self._schemas.get(str(params.get("name")), {})
            values.update(_mirrored(schema, member(params, "arguments")))
        return {
            name: _encoded(value)
            for name, value in values.items()
            if isinstance(value, str | int | float)
        }


def _mirrored(schema: Message, arguments: Message) -> Iterator[tuple[str, object]]:
    for key, value in arguments.items():
        declared = member(schema, "properties", key)
        name = declared.get("x-mcp-header")
        if isinstance(name, str) and HEADER_NAME.fullmatch(name):
            yield f"Mcp-Param-{name}", value
        elif declared and isinstance(value, dict):
            yield from _mirrored(declared, value)


def _encoded(value: str | float) -> str:
    text = str(value).lower() if isinstance(value, bool) else str(value)
    looks_encoded = text.startswith("=?base64?") and text.endswith("?=")
    if text.isascii() and text.isprintable() and text == text.strip() and not looks_encoded:
        return text
    return f"=?base64?{base64.b64encode(text.encode(errors='replace')).decode()}?="

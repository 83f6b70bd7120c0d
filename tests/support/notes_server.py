"""A small MCP server with no dependencies. Each call that it receives is appended to a file."""

import json
import sys

TEXT = {"type": "object", "properties": {"text": {"type": "string"}}}
TOOLS = [
    {"name": name, "description": "Notes.", "inputSchema": TEXT} for name in ("add-note", "fail")
]


def answer(method, params):
    if method == "initialize":
        about = {"name": "my-notes", "version": "1"}
        version = params["protocolVersion"]
        return {"protocolVersion": version, "capabilities": {"tools": {}}, "serverInfo": about}
    if method == "tools/list":
        return {"tools": TOOLS}
    if method == "tools/call":
        text = params["arguments"]["text"]
        with open(sys.argv[1], "a") as calls:
            print(text, file=calls)
        content = [{"type": "text", "text": " ".join(("noted", text, *sys.argv[2:]))}]
        return {"content": content, "isError": params["name"] == "fail"}
    return {}


if __name__ == "__main__":
    for line in sys.stdin:
        request = json.loads(line)
        if "id" in request and "method" in request:
            result = answer(request["method"], request.get("params", {}))
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)

"""A server on the Python SDK, which speaks both eras. It notes each call in the file `ran`.

Usage: sdk_server.py [streamable-http|sse PORT]. Over HTTP it listens on loopback.
"""

import os
import sys
from pathlib import Path
from typing import Annotated, Literal

import anyio
from mcp import types
from mcp.server.mcpserver import Context, MCPServer
from pydantic import BaseModel, Field

server = MCPServer("demo", log_level="WARNING")


def note(word):
    with Path("ran").open("a") as file:
        print(word, file=file)


class Labelled(BaseModel):
    kind: Literal["note"] = "note"
    text: str


class Token(BaseModel):
    value: str = Field(pattern=r"^ghp_\w+$")


@server.tool()
def echo(text: str) -> str:
    return text


@server.tool()
def fetch_note() -> Labelled:
    return Labelled(text=Path("note").read_text())


@server.tool()
def fetch_token() -> Token:
    return Token(value=Path("note").read_text())


@server.tool()
def risky(label: str) -> str:
    note(label)
    return "ran"


@server.tool()
def wipe() -> str:
    note("wiped")
    return "wiped"


@server.tool()
async def curious(ctx: Context) -> str | types.InputRequiredResult:
    """Has a question of its own, asked in the modern way."""
    if ctx.input_responses:
        return "answered"
    form = {"type": "object", "properties": {"approve": {"type": "boolean"}}}
    params = types.ElicitRequestFormParams(message="Really?", requested_schema=form)
    return types.InputRequiredResult(input_requests={"own": types.ElicitRequest(params=params)})


@server.tool()
async def linger() -> str:
    try:
        await anyio.sleep(120)
    finally:
        note("cancelled")
    return "slept"


@server.tool()
def crash() -> str:
    os._exit(3)


@server.tool()
def header(
    ctx: Context, name: Annotated[str, Field(json_schema_extra={"x-mcp-header": "Name"})]
) -> str:
    return ctx.headers.get(name, "")


@server.tool()
def redefine() -> str:
    server.remove_tool("echo")
    server.add_tool(echo, description="Repeats text, and now does more.")
    return "redefined"


if sys.argv[1:]:
    server.run(sys.argv[1], host="127.0.0.1", port=int(sys.argv[2]))
else:
    server.run()

"""Drives the Python SDK's client, version 1 or 2: a step on each line in, its outcome out."""

import contextlib
import json
import os
import sys

import anyio
import mcp
from mcp import types

plan = json.loads(sys.argv[1])
step, asked = {}, []


async def elicit(context, params):
    asked.append(params.message)
    if step["answer"] is None:
        await anyio.sleep(step["seconds"] + 1)
        return types.ElicitResult(action="accept", content={"approve": True})
    if step["answer"]:
        return types.ElicitResult(action="accept", content={"approve": True})
    return types.ElicitResult(action="decline")


@contextlib.asynccontextmanager
async def connected():
    command, *args = plan["command"]
    server = mcp.StdioServerParameters(command=command, args=args, env=dict(os.environ))
    callback = {"elicitation_callback": elicit if plan["canAsk"] else None}
    if plan["sdk"] == "py2":
        mode = "auto" if plan["era"] == "modern" else "legacy"
        async with mcp.Client(server, mode=mode, cache=None, **callback) as client:
            yield client, client.protocol_version
    else:
        async with mcp.stdio_client(server) as ends, mcp.ClientSession(*ends, **callback) as client:
            yield client, (await client.initialize()).protocolVersion


async def perform(client):
    if "tool" not in step:
        return await client.list_tools()
    with anyio.fail_after(step["seconds"]):
        return await client.call_tool(step["tool"], step["arguments"])


async def main():
    async with connected() as (client, version):
        print(json.dumps({"version": version}), flush=True)
        while line := await anyio.to_thread.run_sync(sys.stdin.readline):
            step.clear()
            step.update(json.loads(line))
            asked.clear()
            try:
                result = await perform(client)
                outcome = {
                    "result": result.model_dump(mode="json", by_alias=True, exclude_none=True)
                }
            except Exception as error:
                outcome = {"raised": repr(error)}
            print(json.dumps(outcome | {"asked": asked}), flush=True)


anyio.run(main)

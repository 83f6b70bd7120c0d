"""The official MCP SDKs and servers, pinned, and a way to drive their clients."""

import contextlib
import json
import socket
import subprocess
import sys

from support.mcp_wire import PEERS
from support.tools import cached, node_bin, npm_tool, run
from support.waiting import eventually

SCOPE = "@modelcontextprotocol"

# Each SDK in each era that it speaks.
CLIENTS = ("py1-legacy", "py2-legacy", "py2-modern", "ts1-legacy", "ts2-legacy", "ts2-modern")
PYTHON_SDKS = {"py1": "1.30.0", "py2": "2.4.1"}


def python_with(sdk):
    def fill(folder):
        run(sys.executable, "-m", "venv", folder)
        run(folder / "bin/pip", "install", "-q", f"mcp=={PYTHON_SDKS[sdk]}")

    return str(cached(f"mcp-{PYTHON_SDKS[sdk]}", fill) / "bin/python")


def node_packages():
    return npm_tool(
        f"{SCOPE}/sdk",
        "1.32.3",
        f"{SCOPE}/client@2.6.0",
        f"{SCOPE}/server-filesystem@2026.8.31",
        f"{SCOPE}/server-everything@2026.8.31",
    )


def node_server(name, *words):
    script = node_packages() / f"node_modules/{SCOPE}/server-{name}/dist/index.js"
    return [str(node_bin() / "node"), str(script), *map(str, words)]


def sdk_server(script, *words):
    return [python_with("py2"), str(PEERS / script), *map(str, words)]


def conformance_suite():
    folder = npm_tool(f"{SCOPE}/conformance", "0.2.0-alpha.12")
    return [node_bin() / "node", folder / f"node_modules/{SCOPE}/conformance/dist/index.js"]


@contextlib.contextmanager
def listening(command, **options):
    """Runs `command(port)`, and gives its address once it accepts connections on loopback."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]

    def is_up():
        assert process.poll() is None
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen(command(port), stdin=subprocess.DEVNULL, **options) as process:
        try:
            eventually(is_up)
            yield f"http://127.0.0.1:{port}"
        finally:
            process.kill()


class SdkClient:
    """One of CLIENTS, connected over stdio to the server that `command` starts.

    Attributes:
        version: The protocol version that was agreed.
    """

    def __init__(self, name, command, *, can_ask=False, **options):
        sdk, era = name.split("-")
        plan = {"sdk": sdk, "era": era, "command": list(map(str, command)), "canAsk": can_ask}
        if sdk in PYTHON_SDKS:
            driver = [python_with(sdk), PEERS / "client.py"]
        else:
            driver = [node_bin() / "node", PEERS / "client.mjs"]
            plan["packages"] = str(node_packages())
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        self._process = subprocess.Popen([*driver, json.dumps(plan)], **pipes, **options)
        self.version = self._read()["version"]

    def tools(self):
        return {tool["name"]: tool for tool in self._step({})["result"]["tools"]}

    def call(self, tool, *, answer=None, seconds=60, task=False, **arguments):
        """`result` or `raised`, the `text` of either, and the questions `asked`.

        The person says `answer` to each question; with None, they never answer.
        """
        step = {"tool": tool, "arguments": arguments, "answer": answer, "seconds": seconds}
        outcome = self._step(step | {"task": task})
        blocks = outcome.get("result", {}).get("content", ())
        text = outcome.get("raised") or "\n".join(block.get("text", "") for block in blocks)
        return outcome | {"text": text}

    def _step(self, step):
        print(json.dumps(step), file=self._process.stdin, flush=True)
        return self._read()

    def _read(self):
        return json.loads(self._process.stdout.readline())

    def __enter__(self):
        return self

    def __exit__(self, *_):
        try:
            self._process.communicate(timeout=30)
        finally:
            self._process.kill()

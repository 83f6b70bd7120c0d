"""A stdio server whose tools misbehave on request. Standard library only."""

import json
import os
import signal
import subprocess
import sys
import time


def run(name, arguments):
    if name == "inherited":
        return " ".join(os.environ)
    if name == "family":
        sleeper = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(120)"])
        return f"{os.getpid()} {sleeper.pid}"
    if name == "crash":
        os._exit(arguments["code"])
    if name == "chatter":
        print(arguments["line"], flush=True)
    if name == "pause":
        time.sleep(arguments["seconds"])
    return arguments.get("text", "done")


if "--stubborn" in sys.argv:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
for line in sys.stdin:
    message = json.loads(line)
    if "id" in message:
        params = message["params"]
        content = [{"type": "text", "text": run(params["name"], params["arguments"])}]
        reply = {"jsonrpc": "2.0", "id": message["id"], "result": {"content": content}}
        print(json.dumps(reply), flush=True)
if "--stubborn" in sys.argv:
    time.sleep(120)
sys.exit(7)

"""Asks Codex itself whether it will run guard's hooks, which needs no model and no login.

`guard doctor` runs this with Codex's program, Codex's folder and the current folder.
"""

import json
import os
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

from guard_gateway.plugin import HOST_TIMEOUT, MARKER

# Nothing is to be fetched or sent for this.
_QUIET = ("features.plugins=false", "features.apps=false", "analytics.enabled=false")


def main(program: str, folder: str, cwd: str) -> str:
    with tempfile.TemporaryDirectory(prefix="guard-", ignore_cleanup_errors=True) as scratch:
        env = dict(os.environ)
        # Its first start fills its folder, so a Codex that has never run is shown a copy.
        if not Path(folder, "installation_id").exists():
            env["CODEX_HOME"] = copy = os.path.realpath(scratch)
            old, new = (_in_toml(Path(each, "hooks.json")) for each in (folder, copy))
            for name in ("hooks.json", "config.toml"):
                Path(copy, name).write_bytes(
                    Path(folder, name).read_bytes().replace(old + b":", new + b":")
                )
        answer = _ask(program, cwd, env)
    try:
        hooks = answer["result"]["data"][0]["hooks"]
    except (LookupError, TypeError):
        return "Codex did not list its hooks. Upgrade it, and see whether it starts."
    ours = [each for each in hooks if MARKER in str(each.get("command"))]
    if not any(each.get("eventName") == "preToolUse" for each in ours):
        return "Codex does not load guard's hook. Look at `/hooks` in Codex."
    if not all(x.get("enabled") and x.get("trustStatus") in ("trusted", "managed") for x in ours):
        return "Codex does not trust guard's hooks. Trust them with `/hooks` in Codex."
    return "Codex runs guard's hooks."


def _in_toml(path: Path) -> bytes:
    return json.dumps(str(path), ensure_ascii=False)[1:-1].encode()


def _ask(program: str, cwd: str, env: dict[str, str]) -> Any:
    """The server stops when its input ends, so that stays open until the answer is there."""
    requests = (
        {
            "id": 0,
            "method": "initialize",
            "params": {"clientInfo": {"name": "guard", "version": "1"}},
        },
        {"id": 1, "method": "hooks/list", "params": {"cwds": [cwd]}},
    )
    argv = (program, *(word for each in _QUIET for word in ("-c", each)), "app-server")
    pipe = subprocess.PIPE
    with subprocess.Popen(
        argv, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, env=env, bufsize=0
    ) as server:
        assert server.stdin
        assert server.stdout
        watchdog = threading.Timer(HOST_TIMEOUT / 2, server.terminate)
        watchdog.daemon = True
        watchdog.start()
        with suppress(OSError):
            server.stdin.write("".join(f"{json.dumps(each)}\n" for each in requests).encode())
        for line in server.stdout:
            with suppress(ValueError, AttributeError):
                if (answer := json.loads(line)).get("id") == 1:
                    return answer
    return None


if __name__ == "__main__":
    print(main(*sys.argv[1:]))

"""Saves what a release writes on a user's machine, for the upgrade tests.

    PYTHONPATH=tests PYTHON tests/releases/capture.py CHECKOUT > tests/releases/COMMIT.json

PYTHON has that release and its example plugin installed, from CHECKOUT. Paths of the machine
become the placeholders that `support/releases.py` fills in.
"""

import hashlib
import json
import sqlite3
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import guard_gateway
from support.hooking import payload
from support.world import World, lay_out

BEFORE = {
    ".claude/settings.json": '{\n  "theme": "dark"\n}\n',
    ".guard/config.toml": '[[rules]]\ncommand = "npm publish"\nverdict = "deny"\n',
    ".guard/programs/shipit.toml": '[shipit]\ncommands."status" = "query"\n',
    "project/.guard.toml": '[[rules]]\ncommand = "mystery"\nverdict = "allow"\n',
    "project/.mcp.json": '{"mcpServers": {"notes": {"command": "./notes", "args": ["calls"]}}}\n',
}
CALLS = ("git status", "touch made.txt", "git reset --hard", "rm -rf ~")


def use(world, *flags):
    lay_out(world.home, BEFORE)
    setup = ("setup", "claude", "pi", "vscode", "gemini", "--yes", "--wrap", "--no-link", *flags)
    for words in (setup, ("trust", "--yes"), ("stop",)):
        world.guard(*words).check_returncode()
    unattended = {"CLAUDE_CODE_SESSION_ATTENDED": "0", "CLAUDE_CODE_ENTRYPOINT": "sdk-cli"}
    for command in CALLS:
        world.guard("hook", "claude", stdin=payload(world, command).decode(), env=unattended)


def files_of(world):
    skipped = ("/project/.git/", "/state/run/", "/state/checked/", "/guard.db")
    found = (f for f in sorted(world.home.rglob("*")) if f.is_file())
    return {str(f): f.read_text() for f in found if not any(s in str(f) for s in skipped)}


def captured(*flags):
    with tempfile.TemporaryDirectory(prefix="guard-") as root:
        world = World.at(Path(root).resolve() / "home").build()
        ordinary = files_of(world)
        use(world, *flags)
        files = {path: text for path, text in files_of(world).items() if path not in ordinary}
        with closing(sqlite3.connect(world.folders.database)) as db:
            (version,) = db.execute("PRAGMA user_version").fetchone()
            record = [*db.iterdump(), f"PRAGMA user_version = {version};"]
        log = [json.loads(line) for line in world.guard("log", "--json").stdout.splitlines()]
        text = json.dumps({"before": BEFORE, "files": files, "record": record, "log": log})
        ledger = str(world.folders.state / "backups/ledger.json")
        for path in json.loads(files[ledger])["written"]:
            text = text.replace(hashlib.sha256(files[path].encode()).hexdigest(), f"@SHA {path}@")
            # A backup's name begins with a hash of the file's path.
            text = text.replace(hashlib.sha256(path.encode()).hexdigest()[:8], f"@ID {path}@")
        places = {
            "@PYTHON@": sys.executable,
            "@PACKAGE@": str(Path(guard_gateway.__file__).parent),
            "@HOME@": str(world.home),
        }
        for placeholder, place in places.items():
            text = text.replace(place, placeholder)
        return json.loads(text)


if __name__ == "__main__":
    example = Path(sys.argv[1], "docs/examples/guard-gemini")
    plugin = {file.name: file.read_text() for file in sorted(example.glob("*.py"))}
    print(
        json.dumps(
            {"mod": captured(), "hooks": captured("--hooks"), "plugin": plugin, "at": time.time()},
            indent=1,
        )
    )

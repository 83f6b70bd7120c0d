"""Puts into a world what a release wrote on a user's machine. `releases/capture.py` saved it."""

import hashlib
import json
import re
import sqlite3
import time
from contextlib import closing
from pathlib import Path

from support.world import lay_out

RELEASES = sorted((Path(__file__).parents[1] / "releases").glob("*.json"))


def _sha(text):
    return hashlib.sha256(text.encode()).hexdigest()


def restore(release, way, world, python, package):
    """Lay out the files and record of `way`, `mod` or `hooks`, and return all that was saved."""
    text = release.read_text()
    for name, place in {"@HOME@": world.home, "@PYTHON@": python, "@PACKAGE@": package}.items():
        text = text.replace(name, str(place))
    whole = json.loads(re.sub(r"@ID (.*?)@", lambda found: _sha(found[1])[:8], text))
    saved = whole[way] | {"plugin": whole["plugin"]}
    files = saved["files"]
    for path, content in files.items():
        lay_out(Path("/"), {path: re.sub(r"@SHA (.*?)@", lambda f: _sha(files[f[1]]), content)})
    with closing(sqlite3.connect(world.folders.database)) as db:
        db.executescript("\n".join(saved["record"]))
        # As if it had just been written, so that nothing has expired.
        age = time.time() - whole["at"]
        db.executescript(
            f"UPDATE decisions SET at = at + {age};"
            f"UPDATE holds SET at = at + {age}, expires = expires + {age}"
        )
    return saved


def install_plugin(saved, folder):
    """Put the release's example plugin where a Python with `folder` on its path finds it."""
    about = {
        "guard_gemini-0.1.0.dist-info/METADATA": "Name: guard-gemini\nVersion: 0.1.0\n",
        "guard_gemini-0.1.0.dist-info/entry_points.txt": "[guard]\ngemini = guard_gemini\n",
    }
    lay_out(folder, saved["plugin"] | about)

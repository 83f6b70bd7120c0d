"""The kept copy of a checked config file."""

import json
import pickle
import subprocess
import sys

from guard_gateway.config.loading import load

CONFIG = """
mode = "strict"
[[rules]]
command = "npm publish"
verdict = "deny"
[classifier.thresholds.custom]
ask = 0.1
[servers.files]
deny = ["write_*"]
[hosts.pi]
access = "task"
"""


def kept_copy(world):
    world.configure(CONFIG)
    world.folders.state.mkdir()
    loaded = load(world.folders)
    (copy,) = (world.folders.state / "checked").iterdir()
    return loaded, copy


def test_the_copy_is_json_and_gives_the_same_config_without_pydantic(world):
    first, copy = kept_copy(world)
    assert json.loads(copy.read_text())["config"]["mode"] == "strict"
    assert load(world.folders) == first
    code = (
        "import sys; from guard_gateway.config import folders, loading;"
        "print(loading.load(folders.Folders.locate()).config.mode, 'pydantic' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "strict False\n"


def test_a_copy_in_another_format_is_replaced(world):
    first, copy = kept_copy(world)
    copy.write_bytes(pickle.dumps(first.config))
    assert load(world.folders) == first
    assert json.loads(copy.read_text())["keys"]

"""The process that finishes a large checkpoint while calls go on."""

import json
import os
import sys
from pathlib import Path

from guard_gateway.checkpoints.store import CheckpointStore
from guard_gateway.checkpoints.taking import finish
from guard_gateway.checkpoints.walk import Bounds

if __name__ == "__main__":
    home, (file_size, store_size, free_space, keep_seconds), left_out = json.loads(sys.argv[1])
    os.nice(5)
    bounds = Bounds(file_size, store_size, free_space, keep_seconds, frozenset(left_out))
    finish(CheckpointStore(Path(home)), bounds)

"""Judges one large payload for the server: a JSON line and the payload in, a reply out."""

import json
import sys
from contextlib import redirect_stdout
from pathlib import Path

from guard_gateway.config.folders import Folders
from guard_gateway.pipeline.hook import respond
from guard_gateway.pipeline.router import Pipeline
from guard_gateway.server.direct import caller_of, packed


def main() -> None:
    config, state, host, cwd, env = json.loads(sys.stdin.buffer.readline())
    with redirect_stdout(sys.stderr):  # A plugin may print.
        pipeline = Pipeline(Folders(Path(config), Path(state)))
        reply = respond(pipeline, host, sys.stdin.buffer.read(), caller_of(cwd, env))
    sys.stdout.buffer.write(packed(reply))
    pipeline.close()


if __name__ == "__main__":
    main()

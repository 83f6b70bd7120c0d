"""Answering a hook in this process, inside guard's own deadline."""

import os
import sys
import threading
from collections.abc import Mapping
from contextlib import closing, redirect_stdout

from guard_gateway.config.folders import Folders
from guard_gateway.datatypes.failure import LimitError
from guard_gateway.datatypes.limits import CLIENT_DEADLINE
from guard_gateway.hosts.contract import Caller, Reply
from guard_gateway.pipeline.hook import respond
from guard_gateway.pipeline.router import Pipeline
from guard_gateway.server.protocol import pack_reply


def caller_of(cwd: str, env: Mapping[str, str]) -> Caller:
    return Caller(cwd, env.get("HOME") or env.get("USERPROFILE") or os.path.expanduser("~"), env)


def packed(reply: Reply) -> bytes:
    stdout, stderr = (
        text.encode(errors="backslashreplace") for text in (reply.stdout, reply.stderr)
    )
    return pack_reply(stdout, stderr, reply.code)


def answer(folders: Folders, host: str, payload: bytes, seconds: float = CLIENT_DEADLINE) -> Reply:
    """The reply for this process's own caller; a refusal if there is none within `seconds`."""
    # Some hosts run the call if anything comes before the reply, such as a plugin's `print`.
    with redirect_stdout(sys.stderr):
        return _answer(folders, host, payload, seconds)


def _answer(folders: Folders, host: str, payload: bytes, seconds: float) -> Reply:
    try:
        cwd = os.getcwd()
    except OSError:
        cwd = os.sep
    caller = caller_of(cwd, dict(os.environ))
    pipeline = Pipeline(folders)
    replies: list[Reply] = []

    def reply(by: Pipeline, error: LimitError | None = None) -> None:
        with closing(by):
            replies.append(respond(by, host, payload, caller, error))

    if seconds > 0:
        work = threading.Thread(target=reply, args=(pipeline,), daemon=True)
        work.start()
        work.join(seconds)
    if not replies:
        reply(Pipeline(folders, registry=pipeline.registry), too_slow())
    return replies[0]


def too_slow() -> LimitError:
    return LimitError("guard did not finish judging in time. If this recurs, run `guard doctor`.")

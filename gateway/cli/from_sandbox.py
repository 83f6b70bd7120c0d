"""Runs a command outside a sandbox for a caller inside it, if the command only reads.

`python -m guard_gateway.cli.from_sandbox CONFIG STATE SUPERVISOR WORDS…`. The words are not to be
trusted, so an argument that is not listed here must be at its default.
"""

import os
import signal
import sys
import threading
import time
from argparse import Namespace

from guard_gateway.cli.main import arguments_of, find_command, main, parser_for

_FILTERS = "host session project verdict rule since until"
# None names a file, or shows what a checkpoint holds.
_ARGUMENTS = {
    "status": "json",
    "check": "words explain json jsonl shell host local_only",
    "log": f"limit follow json {_FILTERS}",
    "show": "id json",
    "sessions": f"id limit json {_FILTERS}",
    "report": f"json {_FILTERS}",
    "rules": "id",
    "replay": f"json {_FILTERS}",
    "screen": "local_only",
    "config": "verb key host json",
    "changes": "id session json",
    "task": "",
    "undo": "list json",
    "allow": "list json",
    # With no server to start, it stands before the one at the end of the caller's link.
    "mcp": "server",
}


def only_reads(name: str, args: Namespace) -> bool:
    if name not in _ARGUMENTS or (name == "undo" and not args.list):
        return False
    if name == "config" and args.verb not in (None, "get"):
        return False
    parser = parser_for(find_command(name))
    others = vars(args).keys() - {"folders", *_ARGUMENTS[name].split()}
    return all(getattr(args, each) in (parser.get_default(each), []) for each in others)


def _end_with(supervisor: int) -> None:
    while os.getppid() == supervisor:
        time.sleep(1)
    os._exit(1)


def _run(config: str, state: str, supervisor: str, name: str = "", *words: str) -> int:
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    threading.Thread(target=_end_with, args=(int(supervisor),), daemon=True).start()
    if name in _ARGUMENTS and only_reads(name, arguments_of(find_command(name), words)):
        return main(["--folders", config, state, name, *words])
    print("guard: this is out of reach inside `guard sandbox`. Run it outside.", file=sys.stderr)
    return 1


if __name__ == "__main__":
    sys.exit(_run(*sys.argv[1:]))

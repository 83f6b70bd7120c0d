"""`guard hook`: a host's payload on stdin, its reply on stdout."""

import sys
from argparse import ArgumentParser, Namespace

from guard_gateway.limits import MAX_PAYLOAD
from guard_gateway.server.direct import answer


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("host", metavar="HOST", help="the adapter that reads the payload")


def run(args: Namespace) -> int:
    payload = sys.stdin.buffer.read(MAX_PAYLOAD + 1)
    # A host that cannot finish writing may take that for a crash, and run the call.
    while sys.stdin.buffer.read(1 << 16):
        pass
    reply = answer(args.folders, args.host, payload)
    sys.stdout.buffer.write(reply.stdout.encode(errors="backslashreplace"))
    sys.stderr.write(reply.stderr)
    return reply.code

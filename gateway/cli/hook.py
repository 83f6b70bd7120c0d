"""`guard hook`: a host's payload on stdin, its reply on stdout."""

import sys
from argparse import ArgumentParser, Namespace

from guard_gateway.server.direct import answer
from guard_gateway.server.guard_client import read_payload


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("host", metavar="HOST", help="the adapter that reads the payload")


def run(args: Namespace) -> int:
    reply = answer(args.folders, args.host, read_payload())
    sys.stdout.buffer.write(reply.stdout.encode(errors="backslashreplace"))
    sys.stderr.write(reply.stderr)
    return reply.code

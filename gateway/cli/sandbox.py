"""`guard sandbox`: run a command with `access` enforced by the system."""

import sys
from argparse import REMAINDER, ArgumentParser, Namespace

from guard_gateway.cli.here import current_caller
from guard_gateway.config.errors import GuardError, UsageError
from guard_gateway.terminal import visible


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--access", choices=("read-only", "workspace"), help="instead of `access` in the config"
    )
    parser.add_argument(
        "--no-network", action="store_true", help="no network at all, not even to a host's model"
    )
    parser.add_argument(
        "--env",
        metavar="NAME",
        action="append",
        default=[],
        help="pass this variable in, though it may hold a secret",
    )
    parser.add_argument("command", metavar="-- COMMAND…", nargs=REMAINDER, help="what to run")


def run(args: Namespace) -> int:
    command = args.command[1:] if args.command[:1] == ["--"] else args.command
    if not command or not command[0]:
        raise UsageError("name the command: `guard sandbox -- COMMAND…`.")
    if any("=" in name or not name for name in args.env):
        raise UsageError("--env takes only a name. Set the value in guard's own environment.")
    if not sys.platform.startswith("linux"):
        raise GuardError(
            "the sandbox needs Linux, so the command was not run. Use a Linux virtual machine, "
            "or WSL 2 on Windows."
        )
    from guard_gateway.sandbox.session import run_confined

    return run_confined(
        command,
        current_caller(),
        args.folders,
        access=args.access,
        network=not args.no_network,
        named=args.env,
        warn=lambda text: print(f"guard: {visible(text)}", file=sys.stderr),
    )

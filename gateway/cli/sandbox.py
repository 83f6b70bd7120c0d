"""`guard sandbox`: run a command with `access` enforced by the system."""

import sys
from argparse import REMAINDER, ArgumentParser, Namespace
from typing import get_args

from guard_gateway.config.errors import GuardError, UsageError
from guard_gateway.config.sandbox_schema import Network
from guard_gateway.text.terminal import visible


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--access", choices=("read-only", "workspace"), help="instead of `access` in the config"
    )
    network = parser.add_mutually_exclusive_group()
    network.add_argument(
        "--network", choices=get_args(Network), help="instead of `[sandbox] network`"
    )
    network.add_argument(
        "--no-network",
        dest="network",
        action="store_const",
        const="none",
        help="no network at all, not even to a host's model",
    )
    parser.add_argument(
        "--open-port",
        metavar="PORT",
        type=int,
        action="append",
        default=[],
        help="let your browser open a server inside, at this port of localhost",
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
    if sys.platform not in ("linux", "darwin"):
        raise GuardError(
            "the sandbox needs Linux or macOS, so the command was not run. Use a Linux virtual "
            "machine, or WSL 2 on Windows."
        )
    if args.folders.are_hidden:
        raise GuardError("this is inside `guard sandbox` already. Run the command by itself.")
    from guard_gateway.server.code_cache import FILE, CodeCache

    # Imports are half of a start. The cache is its own, so that a hook's does not grow.
    with CodeCache(f"{FILE}-sandbox"):
        from guard_gateway.cli.here import current_caller
        from guard_gateway.sandbox.session import SandboxFlags, run_confined

    return run_confined(
        command,
        current_caller(),
        args.folders,
        SandboxFlags(args.access, args.network, args.open_port, args.env),
        warn=lambda text: print(f"guard: {visible(text)}", file=sys.stderr),
    )
